#pragma once

#include "analysis/model_analysis.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// Makes the inputs that `settings` fixes constants, and replaces each If that is then decided by its branch.
void fix_inputs(Model& model, const Settings& settings, const Observer& observer);

/// Throws a PlanError, which names the input to fix, if nearly all of the model is inside one If.
void require_open_body(const ModelAnalysis& analysis);

/// The value of a one-element input, from the text that a user gave for it.
TensorProto fixed_value(const Model& model, const std::string& name, const std::string& text);

}  // namespace onnxsplit
