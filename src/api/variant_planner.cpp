// A manifest records the plan of the first variant, and the others follow from that. So a plan that was made
// for another variant is first put in the names of the first, and the manifest repeats the split either way.
#include "api/variant_planner.h"

#include "analysis/closed_body.h"
#include "api/diagnostics.h"
#include "plan/shared_cuts.h"
#include "plan/variant_list.h"
#include "rewrite/fix_inputs.h"
#include "rewrite/length_inputs.h"
#include "rewrite/slice_weights.h"

namespace onnxsplit {
namespace {

auto sharing_cuts(const PlannedVariant& leader, const PlannedVariant& follower, const auto& share) {
  try {
    return share();
  } catch (const PlanError& error) {
    fail<PlanError>("the variants '{}' and '{}' cannot share their cuts: {}", leader.name, follower.name,
                    error.what());
  }
}

}  // namespace

VariantPlanner::VariantPlanner(Model model, const std::vector<Variant>& variants, const SplitOptions& options,
                               const std::optional<Assignments>& given, const Storage& storage,
                               const Observer& observer)
    : source_(model.path()),
      weights_(model.weights),
      unused_model_(std::move(model)),
      variants_(variants),
      options_(options),
      given_(given),
      storage_(storage),
      observer_(observer) {}

/// Learns the shapes, the layers and the order in which all runs.
PlannedVariant VariantPlanner::analyze(const Variant& variant, const Divisions& divided) {
  Model model = unused_model_ ? std::move(*unused_model_) : load_model(source_, weights_);
  unused_model_.reset();

  return in_variant(variant.name, [&]() -> PlannedVariant {
    Settings settings = variant.settings;
    fix_inputs(model, settings, observer_);
    if (settings.length_inputs) replace_mask_by_lengths(model, settings.dims);

    // A manifest lists the weights that it had sliced, and says if it had inlined. More might change its
    // cuts.
    const bool repeats_manifest = given_ && given_->settings.weights;
    if (!repeats_manifest) {
      open_body(model, settings, observer_);
      settings.divided.merge(find_stacked_weights(model));
    }
    settings.divided.insert(divided.begin(), divided.end());
    return {.name = variant.name,
            .planner = std::make_unique<Planner>(std::move(model), std::move(settings), storage_, observer_)};
  });
}

/// Chooses the cuts, and divides the weights that no shard could hold.
PlannedVariant VariantPlanner::plan_alone(const Variant& variant) {
  PlannedVariant planned = analyze(variant, {});
  planned.plan = timed(observer_, "planning", [&] {
    return in_variant(variant.name, [&] { return planned.planner->plan(options_, given_); });
  });
  return planned;
}

PlannedVariant VariantPlanner::plan_first_after(const PlannedVariant& leader) {
  PlannedVariant first = analyze(variants_.front(), leader.planner->settings().divided);
  first.plan = sharing_cuts(leader, first, [&] {
    return first.planner->plan(options_,
                               translate_assignments(leader.planner->analysis(), leader.plan.placement.used,
                                                     first.planner->analysis()));
  });
  first.plan.was_given = false;
  return first;
}

PlannedVariant VariantPlanner::follow(const PlannedVariant& first, const Variant& variant) {
  PlannedVariant follower = analyze(variant, first.planner->settings().divided);
  const ModelAnalysis& analysis = follower.planner->analysis();
  const Placement placement = sharing_cuts(first, follower, [&] {
    return follow_placement(first.planner->analysis(), first.plan.placement, analysis, observer_);
  });
  follower.plan = in_variant(variant.name, [&] {
    return plan_placement(analysis, options_, variant.settings.recompute, placement, observer_);
  });
  return follower;
}

std::vector<PlannedVariant> VariantPlanner::plan(size_t leader) {
  std::vector<PlannedVariant> planned;
  planned.push_back(plan_alone(variants_[leader]));
  if (leader > 0) planned.front() = plan_first_after(planned.front());
  for (size_t index = 1; index < variants_.size(); ++index)
    planned.push_back(follow(planned.front(), variants_[index]));
  return planned;
}

}  // namespace onnxsplit
