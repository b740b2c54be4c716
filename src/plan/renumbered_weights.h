#pragma once

#include "model/model.h"
#include "plan/plan_text.h"

namespace onnxsplit {

/// An exporter counts the weights that have no name, as in `onnx::MatMul_100`, and another export counts
/// differently. Gives the plan's divided weights the numbers that they have in this model, where that is
/// plain.
void follow_renumbering(const Model& model, Assignments& plan, const Observer& observer);

}  // namespace onnxsplit
