// The one order of the rewrites. A new one goes here, and so reaches each command.
#include "prepare/prepare.h"

#include "analysis/closed_body.h"
#include "rewrite/fix_inputs.h"
#include "rewrite/length_inputs.h"
#include "rewrite/slice_weights.h"

namespace onnxsplit {

DividedModel prepare(Model& model, Settings& settings, const Rewrites& rewrites, const Observer& observer) {
  if (rewrites.of_graph) {
    fix_inputs(model, settings, observer);
    if (rewrites.are_found && !settings.inline_functions && has_body_in_functions(model)) {
      settings.inline_functions = true;
      inline_calls_and_ifs(model, settings, observer);
    }
    if (settings.length_inputs) replace_mask_by_lengths(model, settings.dims);
  }
  if (!rewrites.of_weights) return {};

  if (rewrites.are_found) settings.divided.merge(find_stacked_weights(model));
  slice_weights(model, settings.divided);
  return divide_weights(model, settings, observer);
}

}  // namespace onnxsplit
