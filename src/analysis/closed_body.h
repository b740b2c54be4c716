#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// Throws a PlanError, which names the input to fix, if nearly all of the model is inside one If.
void require_open_body(const ModelAnalysis& analysis);

}  // namespace onnxsplit
