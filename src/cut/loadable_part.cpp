// A part has two forms. Mostly it declares each size that we know, and folds what those decide. But a known
// size can show a runtime a node that its own inference takes for invalid, and it then refuses the part. So
// the other form declares no more than the source did, and folds nothing that would give a size away.
#include "cut/loadable_part.h"

#include <algorithm>

#include "rewrite/fold_for_loading.h"
#include "rewrite/open_sizes.h"

namespace onnxsplit {
namespace {

/// Whether the part declares no size that rests on the source's stored shapes alone, which may be stale.
bool has_proven_sizes(const ModelAnalysis& source, const Model& part) {
  return std::ranges::all_of(part.graph.inputs, [&](ValueId input) {
    const ValueId id = source.model.graph.find(part.graph.values[input].name);
    if (source.model.graph.values[id].producer == kNone) return true;
    const auto agree = [](const Dim& declared, const Dim& proven) {
      return !declared.constant() || declared == proven;
    };
    return std::ranges::equal(source.shapes.types[id].shape.value_or(Shape()),
                              source.proven_shapes.get().types[id].shape.value_or(Shape()), agree);
  });
}

}  // namespace

Model loadable_part(const ModelAnalysis& source, const std::function<Model()>& make_part, UnusedInputs inputs,
                    std::set<std::string>& opened, bool has_given_types) {
  Model folded = make_part();
  const bool folds_all =
      has_given_types || (source.folds_sizes && (!source.dims.empty() || has_proven_sizes(source, folded)));
  fold_for_loading(folded, folds_all ? Folding::kSizes : Folding::kIfsAndTopK, inputs);
  if (!source.shapes.invalid_nodes.empty() || !sizes_stop_loading(folded)) return folded;

  Model plain = make_part();
  std::set<std::string> names = open_all_sizes(plain, source.model.graph);
  // If neither is sure to load, the source has the false size too. We then take the form that more runtimes
  // load.
  for (const Runtime runtime :
       {Runtime::kStrict, Runtime::kAllowsFalseInnerSizes, Runtime::kFollowsNoValues}) {
    if (runtime != Runtime::kStrict && !sizes_stop_loading(folded, runtime)) break;
    if (sizes_stop_loading(plain, runtime)) continue;
    opened.merge(names);
    return plain;
  }
  return folded;
}

}  // namespace onnxsplit
