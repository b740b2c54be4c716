#pragma once

#include "shapes/inference.h"

namespace onnxsplit {

/// Throws a PlanError if a part cannot run with the sizes that were given to these of its inputs, or if it
/// runs with only one size of an axis that they leave free. The inferences are from before and after that.
void require_fitting_sizes(const Model& part, const std::vector<ValueId>& inputs, const Inference& before,
                           const Inference& after);

}  // namespace onnxsplit
