#pragma once

#include "onnxsplit/inspect.h"
#include "plan/workload_costs.h"

namespace onnxsplit {

/// By position in the timeline, and for its end: the bytes of the distinct weights that are read before it.
std::vector<uint64_t> running_weight_bytes(const ModelAnalysis& analysis);

/// Each place in the timeline where the model can be cut, in running order.
std::vector<CutSummary> list_cuts(const ModelAnalysis& analysis, const WorkloadCosts& costs);

}  // namespace onnxsplit
