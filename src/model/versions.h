#pragma once

#include <string>

namespace onnxsplit {

/// The newest opset that the linked ONNX defines, and so that its checker knows. Our shape rules go on to
/// `versions().highest_opset`.
int linked_opset();

/// Whether a node that was written for opset `from` of a domain does the same under opset `to`. That holds if
/// the op has one definition in both, or if the later ones only take more element types. False if we cannot
/// tell.
bool is_defined_alike(const std::string& domain, const std::string& op, int from, int to);

}  // namespace onnxsplit
