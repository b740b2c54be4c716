#include "cut/settle_to_load.h"

#include "rewrite/open_sizes.h"
#include "rewrite/settle_sizes.h"

namespace onnxsplit {

Model settle_to_load(const ModelAnalysis& source, const std::function<Model()>& make_part,
                     UnusedInputs inputs, std::set<std::string>& opened) {
  Model settled = make_part();
  settle_sizes(settled, source.dims.empty() ? Settle::kIfsAndTopK : Settle::kAll, inputs);
  if (!source.shapes.invalid_nodes.empty()) return settled;

  for (const InnerSizes inner : {InnerSizes::kMustBeTrue, InnerSizes::kMayBeFalse}) {
    if (!sizes_stop_loading(settled, inner)) return settled;

    // Settle less each time, since what is settled gives away what we are to leave open.
    for (const Settle what : {Settle::kIfsAndTopK, Settle::kIfs, Settle::kNothing}) {
      Model part = make_part();
      settle_sizes(part, what, inputs);
      std::set<std::string> names = open_sizes_to_load(part, source.model.graph, inner);
      if (sizes_stop_loading(part, inner)) continue;
      opened.merge(names);
      return part;
    }
  }

  // No form is rid of a false size, so the source has it too. It lives with that if a runtime cannot follow
  // the sizes that lead there, which we must then neither fold nor give a runtime the means to fold.
  const auto stops_any_runtime = [](const Model& part) {
    return sizes_stop_loading(part, InnerSizes::kMayBeFalse, ComputedSizes::kUnknown);
  };
  if (!stops_any_runtime(settled)) return settled;

  Model part = make_part();
  settle_sizes(part, Settle::kNothing, inputs);
  std::set<std::string> names = open_all_sizes(part, source.model.graph);
  if (stops_any_runtime(part)) return settled;
  opened.merge(names);
  return part;
}

}  // namespace onnxsplit
