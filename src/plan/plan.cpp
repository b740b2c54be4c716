#include "plan/plan.h"

#include <algorithm>
#include <array>

#include "analysis/closed_body.h"
#include "base/messages.h"
#include "plan/boundaries.h"
#include "plan/device_list.h"
#include "plan/devices.h"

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

OrTooSmall<Positions> choose_starts(ShardBuilder& builder, const SplitOptions& options,
                                    const WorkloadCosts* costs, const ShardSizes& sizes,
                                    const Observer& observer) {
  const ModelAnalysis& analysis = builder.analysis();
  const Parts parts = separate_parts(analysis, options);
  if (options.max_size) return cut_by_size(builder, parts, *options.max_size, sizes);
  if (!options.devices.empty()) return cut_for_devices(builder, *costs, parts, options.devices);
  if (balances_costs(options))
    return cut_by_cost(analysis, *costs, parts, *options.num_splits, options.balance);
  return cut_by_count(analysis, parts, *options.num_splits, options.balance, observer);
}

/// Whether a model with no layers is to become several shards. It may then be all inside one node.
bool must_cut_without_layers(ShardBuilder& builder, const SplitOptions& options,
                             const std::optional<Assignments>& given, const ShardSizes& sizes) {
  const ModelAnalysis& analysis = builder.analysis();
  if (!analysis.layers.list.empty()) return false;
  if (given) return std::ranges::any_of(given->names, [](const auto& entry) { return entry.second > 0; });
  if (!options.max_size) return options.num_splits.value_or(options.devices.size()) > 1;
  return sizes.measure(builder.build_alone({.begin = 0, .end = analysis.timeline.order.size()}, false), 0) >
         *options.max_size;
}

void build_shards(ShardBuilder& builder, Plan& plan, const Observer& observer) {
  plan.shards = builder.build(plan.placement.shard_of, plan.placement.shards);
  require_typed_cuts(builder.analysis(), plan.shards);
  if (plan.costs) warn_of_guesses(*plan.costs, observer);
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

OrTooSmall<Plan> plan_split(const ModelAnalysis& analysis, const SplitOptions& options,
                            const std::optional<Assignments>& given, const ShardSizes& sizes,
                            const Observer& observer) {
  if (analysis.model.graph.outputs.empty())
    fail<ModelError>("the model has no outputs, so there is nothing to split; export it again");
  ShardBuilder builder(analysis, options.settings.recompute || (given && given->settings.recompute));
  if (must_cut_without_layers(builder, options, given, sizes)) require_open_body(analysis);
  const std::shared_ptr<const WorkloadCosts> costs = costs_for(builder, options);

  Assignments assignments;
  if (given) {
    assignments = *given;
  } else if (!options.cut_at.empty()) {
    assignments = assignments_for(
        analysis, cut_at_boundaries(analysis, separate_parts(analysis, options), options.cut_at));
  } else {
    OrTooSmall<Positions> starts = choose_starts(builder, options, costs.get(), sizes, observer);
    if (auto* too_small = std::get_if<TooSmall>(&starts)) return std::move(*too_small);
    assignments = assignments_for(
        analysis, shards_from_starts(std::get<Positions>(starts), analysis.timeline.order.size()));
  }

  Plan plan{.placement = apply_assignments(analysis, assignments, observer),
            .was_given = given.has_value(),
            .costs = costs,
            .devices = options.devices};
  build_shards(builder, plan, observer);
  return plan;
}

Plan plan_placement(const ModelAnalysis& analysis, const SplitOptions& options, bool recomputes,
                    Placement placement, const Observer& observer) {
  ShardBuilder builder(analysis, recomputes);
  Plan plan{
      .placement = std::move(placement), .costs = costs_for(builder, options), .devices = options.devices};
  build_shards(builder, plan, observer);
  return plan;
}

}  // namespace onnxsplit
