#pragma once

#include "model/model.h"

namespace onnxsplit {

/// Whether a user can give a value to an input of this element type.
bool can_be_fixed(int element_type);

/// The value of an input, from the text that a user gave for it: "1", "true" or "[[480, 640]]".
TensorProto fixed_value(const Model& model, const std::string& name, const std::string& text);

}  // namespace onnxsplit
