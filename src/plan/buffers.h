#pragma once

#include "plan/memory_profile.h"
#include "plan/workload_costs.h"

namespace onnxsplit {

/// The weights and values of a model, with the positions at which they are used. It leaves out what lives
/// only between two copied nodes, and inputs that a shard takes just to measure them.
std::vector<Buffer> list_buffers(const ModelAnalysis& analysis, const WorkloadCosts& costs);

}  // namespace onnxsplit
