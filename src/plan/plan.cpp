#include "plan/plan.h"

#include <algorithm>
#include <array>

#include "analysis/closed_body.h"
#include "base/messages.h"
#include "plan/boundaries.h"
#include "plan/device_list.h"
#include "plan/devices.h"
#include "plan/shared_cuts.h"
#include "plan/variant_list.h"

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

/// Null unless the options call for them.
std::shared_ptr<const WorkloadCosts> costs_for(const ShardBuilder& builder, const SplitOptions& options) {
  if (options.workload.empty() && options.devices.empty() && !balances_costs(options)) return nullptr;
  auto costs = std::make_shared<const WorkloadCosts>(count_costs(builder, options.workload));
  require_runnable(*costs);
  return costs;
}

OrTooSmall<Positions> choose_starts(Scenarios scenarios, const SplitOptions& options, bool trusts_sums,
                                    const Observer& observer) {
  const ModelAnalysis& analysis = scenarios.front().analysis();
  const Parts parts = separate_parts(analysis, options);
  if (options.max_size) return cut_by_size(scenarios, parts, *options.max_size, trusts_sums);
  if (!options.devices.empty()) return cut_for_devices(scenarios, parts, options.devices);
  if (balances_costs(options)) return cut_by_cost(scenarios, parts, *options.num_splits, options.balance);
  return cut_by_count(analysis, parts, *options.num_splits, options.balance, observer);
}

/// For the first variant.
OrTooSmall<Placement> choose_placement(Scenarios scenarios, const SplitOptions& options,
                                       const std::optional<Assignments>& given, bool trusts_sums,
                                       const Observer& observer) {
  const ModelAnalysis& analysis = scenarios.front().analysis();
  if (given) return apply_assignments(analysis, *given, observer);

  std::vector<size_t> shard_at;
  if (!options.cut_at.empty()) {
    shard_at = cut_at_boundaries(analysis, separate_parts(analysis, options), options.cut_at);
  } else {
    OrTooSmall<Positions> starts = choose_starts(scenarios, options, trusts_sums, observer);
    if (auto* too_small = std::get_if<TooSmall>(&starts)) return std::move(*too_small);
    shard_at = shards_from_starts(std::get<Positions>(starts), analysis.timeline.order.size());
  }
  return apply_assignments(analysis, assignments_for(analysis, shard_at), observer);
}

/// Whether the model is to become several shards.
bool must_cut(Scenario& scenario, const SplitOptions& options, const std::optional<Assignments>& given) {
  if (given) return std::ranges::any_of(given->names, [](const auto& entry) { return entry.second > 0; });
  if (!options.max_size) return options.num_splits.value_or(options.devices.size()) > 1;
  const Shard whole = scenario.builder.build_alone({.begin = 0, .end = scenario.places.back()}, false);
  return scenario.measure(whole, 0) > *options.max_size;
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

std::optional<Assignments> given_plan(const Model& model, const SplitOptions& options) {
  const std::array ways = {options.num_splits.has_value(), options.max_size.has_value(),
                           options.assignments.has_value(), !options.cut_at.empty(),
                           !options.devices.empty()};
  if (std::ranges::count(ways, true) > 1)
    fail<UsageError>("give only one of {}, {}, {}, {} and {}", option("num-splits"), option("max-size"),
                     option("devices"), option("assignments"), option("cut-at"));
  if (options.num_splits == 0U) fail<UsageError>("{} must be 1 or more", option("num-splits"));
  require_valid(options.devices);
  if (options.num_splits || options.max_size || !options.cut_at.empty() || !options.devices.empty())
    return std::nullopt;

  const auto& metadata = model.proto->metadata_props();
  const auto stored = std::ranges::find(metadata, "split_assignments", &onnx::StringStringEntryProto::key);
  if (!options.assignments && stored == metadata.end())
    fail<UsageError>("say where to cut: {}, {}, {}, {} or {}", option("num-splits", "N"),
                     option("max-size", "SIZE"), option("devices", "LIST"), option("assignments", "PLAN"),
                     option("cut-at", "NAME"));
  if (options.separate_embeddings || options.separate_head)
    fail<UsageError>("a plan already says where the embeddings and the head go; drop {} and {}, or use {}",
                     option("separate-embeddings"), option("separate-head"), option("num-splits"));
  return options.assignments ? read_plan(*options.assignments) : parse_plan(stored->value());
}

OrTooSmall<std::vector<Plan>> plan_split(Scenarios scenarios, const SplitOptions& options,
                                         const std::optional<Assignments>& given, bool trusts_sums,
                                         const Observer& observer) {
  const Scenario& first = scenarios.front();
  if (first.analysis().model.graph.outputs.empty())
    fail<ModelError>("the model has no outputs, so there is nothing to split; export it again");

  for (Scenario& scenario : scenarios) {
    const ModelAnalysis& analysis = scenario.analysis();
    if (analysis.layers.names() != first.analysis().layers.names() && must_cut(scenario, options, given))
      sharing_cuts(first, scenario, [&] { require_same_layers(first.analysis(), analysis); });
    in_variant(scenario.variant, [&] {
      if (analysis.layers.list.empty() && must_cut(scenario, options, given)) require_open_body(analysis);
      scenario.costs = costs_for(scenario.builder, options);
    });
  }

  OrTooSmall<Placement> chosen = in_variant(
      first.variant, [&] { return choose_placement(scenarios, options, given, trusts_sums, observer); });
  if (auto* too_small = std::get_if<TooSmall>(&chosen)) return std::move(*too_small);

  std::vector<Plan> plans;
  for (Scenario& scenario : scenarios) {
    const auto follow = [&] {
      return follow_placement(first.analysis(), std::get<Placement>(chosen), scenario.analysis(), observer);
    };
    Plan& plan = plans.emplace_back(Plan{.placement = sharing_cuts(first, scenario, follow),
                                         .was_given = given.has_value(),
                                         .costs = scenario.costs,
                                         .devices = options.devices});
    plan.shards = scenario.builder.build(plan.placement.shard_of, plan.placement.shards);
    in_variant(scenario.variant, [&] { require_typed_cuts(scenario.analysis(), plan.shards); });
    if (plan.costs) warn_of_guesses(*plan.costs, observer);
  }
  return plans;
}

}  // namespace onnxsplit
