#pragma once

#include "plan/cuts.h"
#include "plan/scenario.h"
#include "plan/too_small.h"

// Each of these gives the position in the timeline at which each shard starts.
namespace onnxsplit {

/// One shard for each device, in order, that fits its memory, with the slowest as fast as can be in the
/// first scenario at its first workload. Parts that are set apart take the first device and the last.
OrTooSmall<Positions> cut_for_devices(Scenarios scenarios, const Parts& parts,
                                      const std::vector<Device>& devices, std::optional<double> link);

/// `count` shards of the body, with the least flops or the least memory for the heaviest.
Positions cut_by_cost(Scenarios scenarios, const Parts& parts, size_t count, Balance balance);

/// As many shards as `fitting` has, balanced in that way as far as each stays within `limit` on disk.
Positions balance_within_size(Scenarios scenarios, const Parts& parts, const Positions& fitting,
                              Balance balance, uint64_t limit, const Observer& observer);

}  // namespace onnxsplit
