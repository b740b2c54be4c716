#pragma once

#include "shapes/inference.h"
#include "verify/array.h"

namespace onnxsplit {

/// Seeded inputs that the model is likely to accept. Failing that, a PlanError asks for --inputs.
Feed make_up_inputs(const Model& model, const Inference& shapes);

}  // namespace onnxsplit
