#pragma once

namespace onnxsplit {

/// The newest opset that the linked ONNX defines, and so that its checker knows. Our shape rules go on to
/// `versions().highest_opset`.
int linked_opset();

}  // namespace onnxsplit
