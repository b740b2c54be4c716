#pragma once

#include "plan/cut_points.h"
#include "plan/plan_text.h"

namespace onnxsplit {

struct Placement {
  std::vector<uint32_t> shard_of;  ///< by step
  size_t shards = 0;
  Assignments used;             ///< the entries that matched, in running order
  std::vector<bool> on_device;  ///< by shard; only with a list of ops
};

/// The name by which a plan knows a position of the timeline.
std::string tensor_at(const ModelAnalysis& analysis, size_t position);

/// The assignments that give each position of the timeline exactly this shard.
Assignments assignments_for(const ModelAnalysis& analysis, const std::vector<size_t>& shard_at);

/// Every plan goes through here, whoever made it, so that its manifest gives the same shards again.
Placement apply_assignments(const ModelAnalysis& analysis, const Assignments& assignments,
                            const Observer& observer);

}  // namespace onnxsplit
