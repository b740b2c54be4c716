// A part has two forms. Mostly it declares each size that we know, and folds what those decide. But a known
// size can show a runtime a node that its own inference takes for invalid, and it then refuses the part. So
// the other form declares no more than the source did, and folds nothing that would give a size away.
#include "cut/loadable_part.h"

#include "rewrite/fold_for_loading.h"
#include "rewrite/open_sizes.h"

namespace onnxsplit {

Model loadable_part(const ModelAnalysis& source, const std::function<Model()>& make_part, UnusedInputs inputs,
                    std::set<std::string>& opened) {
  Model folded = make_part();
  fold_for_loading(folded, source.dims.empty() ? Folding::kIfsAndTopK : Folding::kAll, inputs);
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
