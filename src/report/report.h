#pragma once

#include "plan/plan.h"

namespace onnxsplit {

/// The plan as one self-contained HTML page.
std::string draw_report(const ModelAnalysis& analysis, const Plan& plan, const Manifest& manifest);

}  // namespace onnxsplit
