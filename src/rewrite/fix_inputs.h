#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// Makes the inputs that `settings` fixes constants, and then calls `inline_calls_and_ifs`.
void fix_inputs(Model& model, const Settings& settings, const Observer& observer);

/// Replaces each If that fixed inputs decide by its branch and, if `settings` say so, each call by its nodes.
void inline_calls_and_ifs(Model& model, const Settings& settings, const Observer& observer);

}  // namespace onnxsplit
