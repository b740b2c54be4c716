#pragma once

#include <memory>

#include "plan/assignments.h"
#include "plan/size_limit.h"

namespace onnxsplit {

struct WorkloadCosts;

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

/// Decides which shard runs each node, and what crosses each cut.
OrTooSmall<Plan> plan_split(const ModelAnalysis& analysis, const SplitOptions& options,
                            const std::optional<Assignments>& given, const ShardSizes& sizes,
                            const Observer& observer);

/// The shards for a placement that another variant has decided.
Plan plan_placement(const ModelAnalysis& analysis, const SplitOptions& options, bool recomputes,
                    Placement placement, const Observer& observer);

}  // namespace onnxsplit
