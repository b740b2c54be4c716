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

/// The shard for each position of the timeline.
std::vector<size_t> choose_cuts(ShardBuilder& builder, const SplitOptions& options,
                                const WorkloadCosts* costs, const ShardSize& size_of,
                                const Observer& observer) {
  const ModelAnalysis& analysis = builder.analysis();
  const StepRange whole{.begin = 0, .end = analysis.timeline.order.size()};
  const size_t count = options.num_splits.value_or(options.devices.size());
  const bool must_cut =
      options.max_size ? size_of(builder.build_alone(whole, false), 0) > *options.max_size : count > 1;
  if (must_cut) require_open_body(analysis);

  const Parts parts = separate_parts(analysis, options);
  if (!options.cut_at.empty()) return cut_at_boundaries(analysis, parts, options.cut_at);

  Positions starts;
  if (options.max_size)
    starts = cut_by_size(builder, parts, *options.max_size, size_of);
  else if (!options.devices.empty())
    starts = cut_for_devices(builder, *costs, parts, options.devices);
  else if (balances_costs(options))
    starts = cut_by_cost(analysis, *costs, parts, count, options.balance);
  else
    starts = cut_by_count(analysis, parts, count, options.balance, observer);
  return shards_from_starts(starts, whole.end);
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
    fail<UsageError>("give only one of --num-splits, --max-size, --devices, --assignments and --cut-at");
  if (options.num_splits == 0U) fail<UsageError>("--num-splits must be 1 or more");
  require_valid(options.devices);
  if (options.num_splits || options.max_size || !options.cut_at.empty() || !options.devices.empty())
    return std::nullopt;

  const auto& metadata = model.proto->metadata_props();
  const auto stored = std::ranges::find(metadata, "split_assignments", &onnx::StringStringEntryProto::key);
  if (!options.assignments && stored == metadata.end())
    fail<UsageError>(
        "say where to cut: --num-splits N, --max-size SIZE, --devices LIST, --assignments PLAN or --cut-at "
        "NAME");
  if (options.separate_embeddings || options.separate_head)
    fail<UsageError>(
        "a plan already says where the embeddings and the head go; drop the --separate flags, or use "
        "--num-splits");
  return options.assignments ? read_plan(*options.assignments) : parse_plan(stored->value());
}

Plan plan_split(const ModelAnalysis& analysis, const SplitOptions& options,
                const std::optional<Assignments>& given, const ShardSize& size_of, const Observer& observer) {
  if (analysis.model.graph.outputs.empty())
    fail<ModelError>("the model has no outputs, so there is nothing to split; export it again");
  if (given && std::ranges::any_of(given->names, [](const auto& entry) { return entry.second > 0; }))
    require_open_body(analysis);

  ShardBuilder builder(analysis, options.settings.recompute || (given && given->settings.recompute));
  const std::shared_ptr<const WorkloadCosts> costs = costs_for(builder, options);
  const Assignments assignments =
      given ? *given
            : assignments_for(analysis, choose_cuts(builder, options, costs.get(), size_of, observer));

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
