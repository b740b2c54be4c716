#pragma once

#include "shapes/op.h"

namespace onnxsplit {

/// Sets a node's outputs to what ONNX's own inference gives for it. Throws an Error that says why not.
void infer_with_onnx(Op& op);

}  // namespace onnxsplit
