#pragma once

#include "offload/op_list.h"
#include "onnxsplit/split.h"
#include "plan/plan_text.h"

namespace onnxsplit {

/// What the shards must be like.
struct Goal {
  SplitOptions options;              ///< with the limits of the given plan, where they have none
  std::optional<Assignments> given;  ///< if the cuts are not ours to choose
  Limits limits;                     ///< those of the options, or else of the given plan
  std::optional<OpList> ops;
  std::vector<NamedWorkload> workloads;  ///< those of the options, each with all its given sizes
};

/// Reads the plan and the lists that the options or the model's metadata hand in. Throws a UsageError if the
/// options name no way to cut, or more than one.
Goal goal_for(const Model& model, const SplitOptions& options, const Observer& observer);

}  // namespace onnxsplit
