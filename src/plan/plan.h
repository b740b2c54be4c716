#pragma once

#include "plan/assignments.h"
#include "plan/goal.h"
#include "plan/size_limit.h"

namespace onnxsplit {

struct Plan {
  Placement placement;
  std::vector<Shard> shards;
  bool was_given = false;
  Workloads costs;              ///< empty unless the options call for costs
  std::vector<double> seconds;  ///< by shard, if the devices have absolute speeds
  std::vector<OffDevice> off_device;
};

/// Decides which shard runs each node, and what crosses each cut: a plan for each variant, all with the same
/// cuts. For `trusts_sums`, see `cut_by_size`.
OrTooSmall<std::vector<Plan>> plan_split(Scenarios scenarios, const Goal& goal, bool trusts_sums,
                                         const Observer& observer);

}  // namespace onnxsplit
