// The one order of the rewrites. A new one goes here, and so reaches each command.
#include "prepare/prepare.h"

#include <algorithm>

#include "analysis/closed_body.h"
#include "base/messages.h"
#include "offload/device_form.h"
#include "rewrite/fix_inputs.h"
#include "rewrite/fold_for_loading.h"
#include "rewrite/length_inputs.h"
#include "rewrite/slice_weights.h"

namespace onnxsplit {

DividedModel prepare(Model& model, Settings& settings, const Rewrites& rewrites, const Observer& observer) {
  if (rewrites.of_graph) {
    const auto has_default = [&](ValueId id) {
      return model.is_input(id) && model.graph.values[id].has_weight();
    };
    if (rewrites.are_found && settings.fix_defaults && std::ranges::none_of(model.graph.inputs, has_default))
      warn_of_no_effect(observer, "fix-defaults", "no input has a default");
    fix_inputs(model, settings, observer);
    if (rewrites.are_found && !settings.inline_functions &&
        (rewrites.ops != nullptr ? needs_inlining(model, *rewrites.ops) : has_body_in_functions(model))) {
      settings.inline_functions = true;
      inline_calls_and_ifs(model, settings, observer);
    }
    if (settings.length_inputs) replace_mask_by_lengths(model, settings.dims);
  }
  if (rewrites.ops != nullptr) {
    fold_for_loading(model, Folding::kWeights, UnusedInputs::kKeep, settings.dims);
    store_constants(model);
    if (settings.dims.empty()) declare_known_outputs(model);  // else each shard fills them in
  }
  if (!rewrites.of_weights) return {};

  if (rewrites.are_found) settings.divided.merge(find_stacked_weights(model));
  slice_weights(model, settings.divided);
  DividedModel divided = divide_weights(model, settings, observer);
  if (rewrites.ops != nullptr) store_constants(model);
  return divided;
}

}  // namespace onnxsplit
