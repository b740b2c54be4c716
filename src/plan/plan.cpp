#include "plan/plan.h"

#include <algorithm>

#include "analysis/closed_body.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

Positions choose_cuts(ShardBuilder& builder, const SplitOptions& options, const ShardSize& size_of,
                      const Observer& observer) {
  const ModelAnalysis& analysis = builder.analysis();
  const StepRange whole{.begin = 0, .end = analysis.timeline.order.size()};
  const bool must_cut = options.max_size ? size_of(builder.build_alone(whole, false), 0) > *options.max_size
                                         : options.num_splits > 1U;
  if (must_cut) require_open_body(analysis);
  const Parts parts = separate_parts(analysis, options);
  if (options.num_splits)
    return cut_by_count(analysis, parts, *options.num_splits, options.balance, observer);
  if (options.max_size) return cut_by_size(builder, parts, *options.max_size, size_of);
  return cut_at_tensors(analysis, parts, options.cut_at);
}

}  // namespace

std::optional<Assignments> given_plan(const Model& model, const SplitOptions& options) {
  const std::array ways = {options.num_splits.has_value(), options.max_size.has_value(),
                           options.assignments.has_value(), !options.cut_at.empty()};
  if (std::ranges::count(ways, true) > 1)
    fail<UsageError>("give only one of --num-splits, --max-size, --assignments and --cut-at");
  if (options.num_splits == 0U) fail<UsageError>("--num-splits must be 1 or more");
  if (options.num_splits || options.max_size || !options.cut_at.empty()) return std::nullopt;
  const auto& metadata = model.proto->metadata_props();
  const auto stored = std::ranges::find(metadata, "split_assignments", &onnx::StringStringEntryProto::key);
  if (!options.assignments && stored == metadata.end())
    fail<UsageError>(
        "say where to cut: --num-splits N, --max-size SIZE, --assignments PLAN or --cut-at TENSOR");
  if (options.separate_embeddings || options.separate_head)
    fail<UsageError>(
        "a plan already says where the embeddings and the head go; drop the --separate flags, or use "
        "--num-splits");
  return options.assignments ? read_plan(*options.assignments) : parse_plan(stored->value());
}

Settings settings_for(const SplitOptions& options, const std::optional<Assignments>& given) {
  Settings settings = options.settings;
  if (!given) return settings;
  if (settings.blocks.empty()) settings.blocks = given->settings.blocks;
  if (!settings.weights) settings.weights = given->settings.weights;
  settings.fixed_inputs.insert(given->settings.fixed_inputs.begin(), given->settings.fixed_inputs.end());
  settings.dims.insert(given->settings.dims.begin(), given->settings.dims.end());
  return settings;
}

Plan plan_split(const ModelAnalysis& analysis, const SplitOptions& options,
                const std::optional<Assignments>& given, const ShardSize& size_of, const Observer& observer) {
  if (analysis.model.graph.outputs.empty())
    fail<ModelError>("the model has no outputs, so there is nothing to split; export it again");
  ShardBuilder builder(analysis);
  if (given && std::ranges::any_of(given->names, [](const auto& entry) { return entry.second > 0; }))
    require_open_body(analysis);
  const Assignments assignments =
      given ? *given : assignments_for(analysis, choose_cuts(builder, options, size_of, observer));
  Plan plan{.placement = apply_assignments(analysis, assignments, observer), .was_given = given.has_value()};
  plan.shards = builder.build(plan.placement.shard_of, plan.placement.shards);
  require_typed_cuts(analysis, plan.shards);
  return plan;
}

}  // namespace onnxsplit
