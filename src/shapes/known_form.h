#pragma once

#include "shapes/op.h"

namespace onnxsplit {

/// Throws an Error if a node has an attribute, an input or an output that neither our rules nor the linked
/// ONNX know. It may come from a newer definition of the op, and change the shapes in a way that we cannot
/// tell.
void require_known_form(const Op& op);

}  // namespace onnxsplit
