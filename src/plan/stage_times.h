#pragma once

#include "plan/workload_costs.h"

// The devices stand in a row, so all that crosses a cut goes over the link into the next one. The model's
// inputs start on the first, but for a cache, which stays where it is used.
namespace onnxsplit {

/// The bytes of the model's inputs that start on the first device.
uint64_t source_bytes(const ModelAnalysis& analysis, const WorkloadCosts& costs);

/// By position in the timeline: what a shard that starts there would receive.
std::vector<uint64_t> received_bytes(const ModelAnalysis& analysis, const WorkloadCosts& costs);

/// By shard: its flops over its device's speed, and what it receives over the link's.
std::vector<double> time_shards(const ModelAnalysis& analysis, const WorkloadCosts& costs,
                                const std::vector<Shard>& shards, const std::vector<Device>& devices,
                                std::optional<double> link);

}  // namespace onnxsplit
