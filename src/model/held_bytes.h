#pragma once

#include <string>

#include "model/tensors.h"

namespace onnxsplit {

/// The values that a proto itself holds, as raw data, whichever field they are in. Each string comes after
/// its length.
std::string held_bytes(const TensorProto& tensor);

}  // namespace onnxsplit
