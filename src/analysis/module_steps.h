#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// The steps that a module is made of, in rising order. None if the model has no module of that name.
std::vector<StepId> steps_of_module(const ModelAnalysis& analysis, std::string_view name);

}  // namespace onnxsplit
