#pragma once

#include "plan/plan.h"
#include "split/drafts.h"

namespace onnxsplit {

/// A plan for each variant, with the cuts of the one that was made for the variant at `leader`.
std::vector<Plan> share_plan(Drafts& drafts, size_t leader, Plan plan, const SplitOptions& options,
                             const Observer& observer);

}  // namespace onnxsplit
