#pragma once

#include "manifest/result.h"
#include "split/drafts.h"

namespace onnxsplit {

struct PlannedSplit {
  Plan plan;  ///< for the first variant
  Result result;
};

/// Chooses the cuts and settles every byte, but writes none. Throws a PlanError if no plan keeps the limits.
PlannedSplit plan_shards(Drafts& drafts, Goal goal, const Storage& storage, const Observer& observer);

}  // namespace onnxsplit
