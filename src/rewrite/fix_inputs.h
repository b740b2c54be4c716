#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// Makes the inputs that `settings` fixes constants, and replaces each If that is then decided by its branch.
void fix_inputs(Model& model, const Settings& settings, const Observer& observer);

/// The value of a one-element input, from the text that a user gave for it.
TensorProto fixed_value(const Model& model, const std::string& name, const std::string& text);

}  // namespace onnxsplit
