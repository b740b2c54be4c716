#pragma once

#include <string>

#include "plan/plan.h"
#include "plan/workload_costs.h"

namespace onnxsplit {

/// As SVG: what would cross at each place in the model, the weights and flops before it, and the plan's cuts.
std::string draw_profile(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Plan& plan);

}  // namespace onnxsplit
