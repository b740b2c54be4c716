#include "plan/plan.h"

#include <algorithm>

#include "analysis/closed_body.h"
#include "base/messages.h"
#include "plan/boundaries.h"
#include "plan/device_fit.h"
#include "plan/devices.h"
#include "plan/op_plan.h"
#include "plan/shared_cuts.h"
#include "plan/stage_times.h"
#include "plan/variant_list.h"
#include "plan/workload_list.h"

namespace onnxsplit {
namespace {

std::vector<size_t> shards_from_starts(const Positions& starts, size_t steps) {
  std::vector<size_t> shard_at(steps);
  for (size_t position = 0; position < steps; ++position)
    shard_at[position] = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
  return shard_at;
}

bool balances_costs(const SplitOptions& options) {
  return options.balance == Balance::kFlops || options.balance == Balance::kMemory;
}

/// Empty unless the options call for them.
Workloads costs_for(const Scenario& scenario, const Goal& goal) {
  std::vector<NamedWorkload> listed = goal.workloads;
  if (goal.given)
    listed = repeat_workloads(scenario.analysis(), goal.given->workloads, std::move(listed),
                              !goal.options.devices.empty());
  if (listed.empty() && (!goal.options.devices.empty() || balances_costs(goal.options) || goal.ops))
    listed.emplace_back();

  Workloads workloads;
  for (const auto& [name, sizes] : listed) {
    WorkloadCosts costs = count_costs(scenario.builder, sizes, scenario.embeds_weights);
    costs.name = name;
    require_runnable(costs);
    workloads.push_back(std::make_shared<const WorkloadCosts>(std::move(costs)));
  }
  return workloads;
}

OrTooSmall<Positions> choose_starts(Scenarios scenarios, const SplitOptions& options, bool trusts_sums,
                                    const Observer& observer) {
  const ModelAnalysis& analysis = scenarios.front().analysis();
  const Parts parts = separate_parts(analysis, options);
  if (options.max_size) {
    OrTooSmall<Positions> starts = cut_by_size(scenarios, parts, *options.max_size, trusts_sums);
    if (auto* fewest = std::get_if<Positions>(&starts); fewest != nullptr && balances_costs(options))
      return balance_within_size(scenarios, parts, *fewest, options.balance, *options.max_size, observer);
    return starts;
  }
  if (!options.devices.empty()) return cut_for_devices(scenarios, parts, options.devices, options.link);
  if (balances_costs(options)) return cut_by_cost(scenarios, parts, *options.num_splits, options.balance);
  return cut_by_count(analysis, parts, *options.num_splits, options.balance, observer);
}

/// For the first variant.
OrTooSmall<Placement> choose_placement(Scenarios scenarios, const Goal& goal, bool trusts_sums,
                                       const Observer& observer) {
  const SplitOptions& options = goal.options;
  const ModelAnalysis& analysis = scenarios.front().analysis();
  const auto follow = [&](const Assignments& assignments, std::vector<bool> on_device) {
    Placement placement = apply_assignments(analysis, assignments, observer);
    placement.on_device = std::move(on_device);
    return placement;
  };
  if (goal.given) return follow(*goal.given, goal.given->on_device);

  if (goal.ops) {
    OrTooSmall<Placement> chosen =
        OpPlanner(scenarios.front(), *goal.ops, observer).place(options.num_splits, options.max_size);
    const auto* placement = std::get_if<Placement>(&chosen);
    if (placement == nullptr) return chosen;
    std::vector<size_t> shard_at;
    shard_at.reserve(analysis.timeline.order.size());
    for (const StepId step : analysis.timeline.order) shard_at.push_back(placement->shard_of[step]);
    return follow(assignments_for(analysis, shard_at), placement->on_device);
  }

  if (!options.cut_at.empty())
    return follow(assignments_for(analysis, cut_at_boundaries(analysis, separate_parts(analysis, options),
                                                              options.cut_at)),
                  {});

  OrTooSmall<Positions> starts = choose_starts(scenarios, options, trusts_sums, observer);
  if (auto* too_small = std::get_if<TooSmall>(&starts)) return std::move(*too_small);
  return follow(assignments_for(analysis, shards_from_starts(std::get<Positions>(starts),
                                                             analysis.timeline.order.size())),
                {});
}

/// Whether the model is to become several shards.
bool must_cut(Scenario& scenario, const Goal& goal) {
  const SplitOptions& options = goal.options;
  if (goal.given)
    return std::ranges::any_of(goal.given->names, [](const auto& entry) { return entry.second > 0; });
  if (goal.ops) return true;
  if (!options.max_size) return options.num_splits.value_or(options.devices.size()) > 1;
  const Shard whole = scenario.builder.build_alone({.begin = 0, .end = scenario.places.back()}, false);
  return scenario.measure(whole, 0) > *options.max_size;
}

void tell_of_measured_caches(const ModelAnalysis& analysis, const std::vector<Shard>& shards,
                             const Observer& observer) {
  const auto measures_a_cache = [&](const onnx::NodeProto& node) {
    const ValueId id = node.op_type() == "Shape" ? analysis.model.graph.find(node.input(0)) : kNone;
    return id != kNone && analysis.model.is_input(id) &&
           is_cache(node.input(0), analysis.shapes.types[id].shape.value_or(Shape()).size());
  };
  const auto does_so = [&](const Shard& shard) {
    return std::ranges::any_of(shard.rebuilt, measures_a_cache);
  };
  if (observer.note && std::ranges::any_of(shards, does_so))
    observer.note(
        "each shard reads the length of its own cache, so caches that are declared alike must be equally "
        "long");
}

Plan build_plan(Scenario& scenario, Placement placement, const Goal& goal, const Observer& observer) {
  Plan plan{.placement = std::move(placement), .was_given = goal.given.has_value(), .costs = scenario.costs};
  if (goal.ops) {
    const OpPlanner planner(scenario, *goal.ops, observer);
    planner.adopt(plan.placement);
    plan.off_device = planner.explain(plan.placement);
  }

  plan.shards = scenario.builder.build(plan.placement.shard_of, plan.placement.shards);
  require_typed_cuts(scenario.analysis(), plan.shards);
  if (goal.options.settings.recompute || (goal.given && goal.given->settings.recompute))
    tell_of_measured_caches(scenario.analysis(), plan.shards, observer);
  // What has open sizes runs on the host, and its costs decide nothing.
  for (const auto& costs : goal.ops ? Workloads() : plan.costs) warn_of_guesses(*costs, observer);

  const std::vector<Device>& devices = goal.options.devices;
  if (devices.empty()) return plan;
  if (plan.was_given) require_fit(scenario, plan.shards, devices);
  if (devices.front().is_absolute)
    plan.seconds =
        time_shards(scenario.analysis(), *plan.costs.front(), plan.shards, devices, goal.options.link);
  return plan;
}

auto sharing_cuts(const Scenario& first, const Scenario& other, const auto& share) {
  try {
    return share();
  } catch (const PlanError& error) {
    fail<PlanError>("the variants '{}' and '{}' cannot share their cuts: {}", first.variant, other.variant,
                    error.what());
  }
}

}  // namespace

OrTooSmall<std::vector<Plan>> plan_split(Scenarios scenarios, const Goal& goal, bool trusts_sums,
                                         const Observer& observer) {
  const Scenario& first = scenarios.front();
  if (first.analysis().model.graph.outputs.empty())
    fail<ModelError>("the model has no outputs, so there is nothing to split; export it again");

  for (Scenario& scenario : scenarios) {
    const ModelAnalysis& analysis = scenario.analysis();
    if (!goal.ops && analysis.layers.names() != first.analysis().layers.names() && must_cut(scenario, goal))
      sharing_cuts(first, scenario, [&] { require_same_layers(first.analysis(), analysis); });
    in_variant(scenario.variant, [&] {
      if (analysis.layers.list.empty() && must_cut(scenario, goal)) require_open_body(analysis);
      scenario.costs = costs_for(scenario, goal);
    });
  }

  OrTooSmall<Placement> chosen =
      in_variant(first.variant, [&] { return choose_placement(scenarios, goal, trusts_sums, observer); });
  if (auto* too_small = std::get_if<TooSmall>(&chosen)) return std::move(*too_small);

  const Placement& placement = std::get<Placement>(chosen);
  std::vector<Plan> plans;
  for (Scenario& scenario : scenarios) {
    Placement own = sharing_cuts(first, scenario, [&] {
      return goal.ops ? follow_by_names(first.analysis(), placement, scenario.analysis())
                      : follow_placement(first.analysis(), placement, scenario.analysis(), observer);
    });
    own.on_device = (plans.empty() ? placement : plans.front().placement).on_device;
    plans.push_back(
        in_variant(scenario.variant, [&] { return build_plan(scenario, std::move(own), goal, observer); }));
  }
  return plans;
}

}  // namespace onnxsplit
