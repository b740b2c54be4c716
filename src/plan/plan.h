#pragma once

#include <memory>

#include "plan/assignments.h"
#include "plan/goal.h"
#include "plan/size_limit.h"

namespace onnxsplit {

struct Plan {
  Placement placement;
  std::vector<Shard> shards;
  bool was_given = false;
  std::shared_ptr<const WorkloadCosts> costs;  ///< null unless the options call for costs
  std::vector<Device> devices;                 ///< by shard, if it was planned for devices
  std::vector<OffDevice> off_device;
};

/// Decides which shard runs each node, and what crosses each cut: a plan for each variant, all with the same
/// cuts. For `trusts_sums`, see `cut_by_size`.
OrTooSmall<std::vector<Plan>> plan_split(Scenarios scenarios, const Goal& goal, bool trusts_sums,
                                         const Observer& observer);

}  // namespace onnxsplit
