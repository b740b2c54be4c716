#pragma once

#include "shapes/inference.h"
#include "verify/array.h"

namespace onnxsplit {

/// Seeded inputs that the model is likely to accept. Throws a PlanError that asks for --inputs where none can
/// be made.
Feed make_up_inputs(const Model& model, const Inference& shapes);

}  // namespace onnxsplit
