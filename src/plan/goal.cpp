#include "plan/goal.h"

#include <algorithm>
#include <array>

#include "base/messages.h"
#include "plan/device_list.h"
#include "plan/renumbered_weights.h"
#include "plan/workload_list.h"

namespace onnxsplit {
namespace {

bool lists_ops(const SplitOptions& options) {
  return !options.supported_ops.empty() || !options.unsupported_ops.empty();
}

/// Whether the options say how to choose the cuts.
bool require_one_way(const SplitOptions& options) {
  const bool size_is_a_limit = options.assignments || (lists_ops(options) && options.num_splits);
  const std::array ways = {options.num_splits.has_value(), options.max_size.has_value() && !size_is_a_limit,
                           options.assignments.has_value(), !options.cut_at.empty(),
                           !options.devices.empty() && !options.assignments};
  if (std::ranges::count(ways, true) > 1)
    fail<UsageError>("give only one of {}, {}, {}, {} and {}", option("num-splits"), option("max-size"),
                     option("devices"), option("assignments"), option("cut-at"));
  if (options.num_splits == 0U) fail<UsageError>("{} must be 1 or more", option("num-splits"));
  return !options.assignments && (lists_ops(options) || std::ranges::count(ways, true) > 0);
}

/// A plan's limits hold again, unless the options give others.
void take_limits_of(const Assignments& plan, SplitOptions& options) {
  if (!options.max_size) options.max_size = plan.limits.max_size;
  if (options.devices.empty()) options.devices = plan.limits.devices;
  if (!options.link && !options.devices.empty() && options.devices.front().is_absolute)
    options.link = plan.limits.link;
}

const std::string* stored_plan(const Model& model) {
  const auto& metadata = model.proto->metadata_props();
  const auto stored = std::ranges::find(metadata, "split_assignments", &onnx::StringStringEntryProto::key);
  return stored == metadata.end() ? nullptr : &stored->value();
}

Assignments given_plan(const Model& model, const SplitOptions& options) {
  const std::string* stored = stored_plan(model);
  if (!options.assignments && stored == nullptr)
    fail<UsageError>("say where to cut: {}, {}, {}, {}, {} or {}", option("num-splits", "N"),
                     option("max-size", "SIZE"), option("devices", "LIST"), option("supported-ops", "LIST"),
                     option("assignments", "PLAN"), option("cut-at", "NAME"));
  if (options.separate_embeddings || options.separate_head)
    fail<UsageError>("a plan already says where the embeddings and the head go; drop {} and {}, or use {}",
                     option("separate-embeddings"), option("separate-head"), option("num-splits"));
  return options.assignments ? read_plan(*options.assignments) : parse_plan(*stored);
}

void require_only_ops_to_decide(const SplitOptions& options) {
  for (const auto& [is_given, name] : {std::pair(!options.cut_at.empty(), "cut-at"),
                                       {!options.devices.empty(), "devices"},
                                       {options.balance != Balance::kLayers, "balance"},
                                       {options.separate_embeddings, "separate-embeddings"},
                                       {options.separate_head, "separate-head"},
                                       {options.settings.recompute, "recompute"},
                                       {!options.genai_config.empty(), "genai-config"}})
    if (is_given)
      fail<UsageError>(
          "a list of ops decides where each node runs, so it cannot go with {}; drop that, and keep a part "
          "on the host with {}",
          option(name), option("unsupported-ops"));
}

void warn_of_idle_options(const Goal& goal, const SplitOptions& options, const Observer& observer) {
  if (options.balance != Balance::kLayers && (goal.given || !(options.num_splits || options.max_size)))
    warn_of_no_effect(observer, "balance",
                      fmt::format("it goes with {} or {}", option("num-splits"), option("max-size")));
  if (options.link && goal.options.devices.size() == 1)
    warn_of_no_effect(observer, "link", "there is only one device");
}

/// A limit on files or tensors is reason enough to write a model anew.
bool wants_one_shard(const Model& model, const SplitOptions& options) {
  return (options.settings.max_file_size || options.settings.max_tensor_size) && !options.assignments &&
         stored_plan(model) == nullptr;
}

}  // namespace

Goal goal_for(const Model& model, const SplitOptions& options, const Observer& observer) {
  Goal goal{.options = options};
  const bool has_way = require_one_way(options);
  if (!has_way && wants_one_shard(model, options)) {
    goal.options.num_splits = 1;
  } else if (!has_way) {
    Assignments& plan = goal.given.emplace(given_plan(model, options));
    follow_renumbering(model, plan, observer);
    take_limits_of(plan, goal.options);
  }
  require_valid(goal.options.devices, goal.options.link);

  goal.workloads = listed_workloads(model, options);

  Limits& limits = goal.limits;
  if (goal.given) limits = goal.given->limits;
  limits.max_size = goal.options.max_size;
  limits.devices = goal.options.devices;
  limits.link = goal.options.link;
  if (!options.supported_ops.empty())
    limits.supported_ops = read_op_list(model, options.supported_ops, Listed::kSupported, observer);
  if (!options.unsupported_ops.empty())
    limits.unsupported_ops = read_op_list(model, options.unsupported_ops, Listed::kUnsupported, observer);

  if (!limits.supported_ops.empty() || !limits.unsupported_ops.empty()) {
    require_only_ops_to_decide(options);
    goal.ops.emplace(model, limits);
  }
  warn_of_idle_options(goal, options, observer);
  return goal;
}

}  // namespace onnxsplit
