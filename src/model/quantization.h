#pragma once

#include "model/tensors.h"

namespace onnxsplit {

/// Whether each integer of this type comes back unchanged, when it is dequantized with `scale` and then
/// quantized with it again. False unless the scale is one float32, which the proto itself holds.
bool survives_requantizing(const TensorProto& scale, int quantized_element);

}  // namespace onnxsplit
