// A manifest records the plan of the first variant, and the others follow from that. So a plan that was made
// for another variant is first put in the names of the first, and the manifest repeats the split either way.
#include "split/shared_plans.h"

#include "plan/shared_cuts.h"
#include "plan/variant_list.h"

namespace onnxsplit {
namespace {

auto sharing_cuts(const Draft& leader, const Draft& follower, const auto& share) {
  try {
    return share();
  } catch (const PlanError& error) {
    fail<PlanError>("the variants '{}' and '{}' cannot share their cuts: {}", leader.variant.name,
                    follower.variant.name, error.what());
  }
}

}  // namespace

std::vector<Plan> share_plan(Drafts& drafts, size_t leader, Plan plan, const SplitOptions& options,
                             const Observer& observer) {
  const Draft& first = drafts[0];
  if (leader > 0) {
    const Draft& led = drafts[leader];
    plan = sharing_cuts(led, first, [&] {
      const Assignments names = translate_assignments(led.analysis, plan.placement.used, first.analysis);
      return plan_placement(first.analysis, options, first.variant.settings.recompute,
                            apply_assignments(first.analysis, names, observer), observer);
    });
  }

  std::vector<Plan> plans;
  plans.push_back(std::move(plan));
  for (size_t index = 1; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    const Placement placement = sharing_cuts(first, draft, [&] {
      return follow_placement(first.analysis, plans.front().placement, draft.analysis, observer);
    });
    plans.push_back(in_variant(draft.variant.name, [&] {
      return plan_placement(draft.analysis, options, draft.variant.settings.recompute, placement, observer);
    }));
  }
  return plans;
}

}  // namespace onnxsplit
