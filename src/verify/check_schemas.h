#pragma once

#include "onnxsplit/check.h"
#include "shapes/inference.h"

namespace onnxsplit {

/// Adds to `report` what ONNX's checker and its strict inference have against a model, as far as they can
/// judge it. This changes the protos, so nothing may use the model afterwards.
void run_onnx_checker(Model& model, const Inference& shapes, CheckReport& report);

}  // namespace onnxsplit
