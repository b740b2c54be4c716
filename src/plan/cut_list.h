#pragma once

#include "onnxsplit/inspect.h"
#include "plan/workload_costs.h"

namespace onnxsplit {

/// By position in the timeline, and for its end: the bytes of the distinct weights that are read before it.
std::vector<uint64_t> running_weight_bytes(const ModelAnalysis& analysis);

struct CutList {
  std::vector<CutSummary> cuts;
  Positions positions;  ///< of each
  size_t left_out = 0;
};

/// Each place in the timeline where the model can be cut, in running order.
CutList list_cuts(const ModelAnalysis& analysis, const WorkloadCosts& costs);

}  // namespace onnxsplit
