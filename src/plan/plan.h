#pragma once

#include <memory>

#include "plan/assignments.h"
#include "plan/size_limit.h"

namespace onnxsplit {

struct Plan {
  Placement placement;
  std::vector<Shard> shards;
  bool was_given = false;
  std::shared_ptr<const WorkloadCosts> costs;  ///< null unless the options call for costs
  std::vector<Device> devices;                 ///< by shard, if it was planned for devices
};

/// The plan that the options or the model's metadata hand in, if the cuts are not ours to choose.
/// Throws a UsageError if the options name no way to cut, or more than one.
std::optional<Assignments> given_plan(const Model& model, const SplitOptions& options);

/// Decides which shard runs each node, and what crosses each cut: a plan for each variant, all with the same
/// cuts. For `trusts_sums`, see `cut_by_size`.
OrTooSmall<std::vector<Plan>> plan_split(Scenarios scenarios, const SplitOptions& options,
                                         const std::optional<Assignments>& given, bool trusts_sums,
                                         const Observer& observer);

}  // namespace onnxsplit
