#pragma once

#include "plan/cuts.h"
#include "plan/too_small.h"
#include "plan/workload_costs.h"

// Each of these gives the position in the timeline at which each shard starts.
namespace onnxsplit {

/// One shard for each device, in order, that fits its memory, with the slowest as fast as can be. Parts that
/// are set apart take the first device and the last.
OrTooSmall<Positions> cut_for_devices(ShardBuilder& builder, const WorkloadCosts& costs, const Parts& parts,
                                      const std::vector<Device>& devices);

/// `count` shards of the body, with the least flops or the least memory for the heaviest.
Positions cut_by_cost(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Parts& parts,
                      size_t count, Balance balance);

}  // namespace onnxsplit
