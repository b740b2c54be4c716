#pragma once

#include "manifest/result.h"
#include "split/drafts.h"

namespace onnxsplit {

/// What the shards must be like.
struct Goal {
  SplitOptions options;
  std::optional<Assignments> given;
  Storage storage;
};

struct PlannedSplit {
  Plan plan;  ///< for the first variant
  Result result;
};

/// Chooses the cuts and settles every byte, but writes none. Throws a PlanError if no plan keeps the limits.
PlannedSplit plan_shards(Drafts& drafts, Goal goal, const Observer& observer);

}  // namespace onnxsplit
