#include "plan/op_plan.h"

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"
#include "offload/alternation.h"
#include "offload/off_device.h"
#include "plan/size_obstacles.h"

namespace onnxsplit {
namespace {

OffloadProblem problem_of(const Scenario& scenario, const Support& support,
                          const std::vector<uint64_t>& flops) {
  const ModelAnalysis& analysis = scenario.analysis();
  OffloadProblem problem{.tasks = std::vector<OffloadProblem::Task>(support.groups)};
  for (StepId step = 0; step < flops.size(); ++step) {
    OffloadProblem::Task& task = problem.tasks[support.group_of[step]];
    task.flops += flops[step];
    task.fits_device = support.cause_of[step] == kNone;
  }

  for (ValueId id = 0; id < analysis.flow.readers.size(); ++id) {
    const StepId maker = producer_step(analysis.model, analysis.flow, id);
    if (maker == kNone) continue;
    OffloadProblem::Link link{.maker = support.group_of[maker],
                              .bytes = scenario.costs.front()->graph.bytes[id]};
    for (const StepId reader : analysis.flow.readers[id])
      if (support.group_of[reader] != link.maker) link.readers.push_back(support.group_of[reader]);
    sort_unique(link.readers);
    if (!link.readers.empty()) problem.links.push_back(std::move(link));
  }
  return problem;
}

}  // namespace

OpPlanner::OpPlanner(Scenario& scenario, const OpList& ops, const Observer& observer)
    : scenario_(scenario), analysis_(scenario.analysis()), support_(find_support(analysis_, ops, observer)) {
  // An op whose work we cannot count, such as a vendor's own, is still work for the device.
  const GraphCosts& costs = scenario.costs.front()->graph;
  for (const Step& step : analysis_.flow.steps)
    flops_.push_back(std::max<uint64_t>(costs.flops[step.node],
                                        costs.unknowns.ops.count(analysis_.model.graph.nodes[step.node].op)));
}

OrTooSmall<Placement> OpPlanner::place(std::optional<size_t> most_shards, std::optional<uint64_t> max_size) {
  const Alternation turns = alternate(problem_of(scenario_, support_, flops_), most_shards);
  Placement placement{.shards = turns.on_device.size(), .on_device = turns.on_device};
  for (const uint32_t group : support_.group_of) placement.shard_of.push_back(turns.shard_of[group]);
  if (std::ranges::count(placement.on_device, true) == 0) fail_idle(placement, most_shards);
  if (!max_size) return placement;

  OrTooSmall<Placement> limited = limit_sizes(placement, *max_size);
  const auto* pieces = std::get_if<Placement>(&limited);
  if (pieces != nullptr && pieces->shards > most_shards.value_or(SIZE_MAX))
    fail<PlanError>(
        "to keep {}, the device's part takes {} in all, which is more than {}; raise one of the two, or drop "
        "{}",
        option("max-size", *max_size), count_of(pieces->shards, "shard"),
        option("num-splits", most_shards.value_or(0)), option("num-splits"));
  return limited;
}

void OpPlanner::fail_idle(const Placement& placement, std::optional<size_t> most_shards) const {
  std::vector<uint64_t> flops_by_cause(support_.causes.size());
  for (StepId step = 0; step < placement.shard_of.size(); ++step) {
    if (flops_[step] == 0) continue;
    if (support_.cause_of[step] == kNone)
      fail<PlanError>(
          "with {} the device gets nothing, as the host must run something before or after {}; allow more "
          "shards",
          option("num-splits", most_shards.value_or(0)), describe_node(*analysis_.node_of(step).proto));
    flops_by_cause[support_.cause_of[step]] += flops_[step];
  }

  const auto worst = std::ranges::max_element(flops_by_cause);
  if (worst == flops_by_cause.end() || *worst == 0)
    fail<PlanError>(
        "the device would get nothing, as the model has no product, convolution or the like; cut it with {}",
        option("cut-at"));
  const Support::Cause& cause = support_.causes[worst - flops_by_cause.begin()];
  fail<PlanError>("the device can run none of the model's flops, and the most are kept off it by {}: {}",
                  cause.name, cause.advice);
}

OrTooSmall<Placement> OpPlanner::limit_sizes(const Placement& placement, uint64_t limit) {
  std::vector<std::vector<StepId>> steps_in(placement.shards);
  for (const StepId step : analysis_.timeline.order) steps_in[placement.shard_of[step]].push_back(step);

  Placement limited{.shard_of = placement.shard_of};
  for (size_t shard = 0; shard < placement.shards; ++shard) {
    for (std::span<const StepId> rest = steps_in[shard]; !rest.empty(); ++limited.shards) {
      OrTooSmall<size_t> length =
          placement.on_device[shard] ? longest_piece(rest, limited.shards, limit) : rest.size();
      if (auto* too_small = std::get_if<TooSmall>(&length)) return std::move(*too_small);

      for (const StepId step : rest.first(std::get<size_t>(length))) limited.shard_of[step] = limited.shards;
      limited.on_device.push_back(placement.on_device[shard]);
      rest = rest.subspan(std::get<size_t>(length));
    }
  }
  return limited;
}

/// How many of the steps fit one shard. The next starts with a product, so that each has some flops.
OrTooSmall<size_t> OpPlanner::longest_piece(std::span<const StepId> steps, size_t index, uint64_t limit) {
  absl::flat_hash_map<uint32_t, size_t> group_ends;
  for (size_t at = 0; at < steps.size(); ++at) group_ends[support_.group_of[steps[at]]] = at + 1;

  Positions ends;
  bool has_flops = false;
  for (size_t at = 0, tied_until = 0; at < steps.size(); ++at) {
    if (flops_[steps[at]] > 0 && std::exchange(has_flops, true) && at >= tied_until) ends.push_back(at);
    tied_until = std::max(tied_until, group_ends[support_.group_of[steps[at]]]);
  }
  ends.push_back(steps.size());

  const auto bytes_of = [&](size_t count) {
    return scenario_.measure(scenario_.builder.build_of(steps.first(count)), index);
  };
  const size_t first_over = first_true(0, ends.size(), [&](size_t i) {
    return analysis_.weight_bytes(steps.first(ends[i])) > limit || bytes_of(ends[i]) > limit;
  });
  if (first_over > 0) return ends[first_over - 1];
  return blame_steps(analysis_, steps.first(ends.front()), bytes_of(ends.front()), limit);
}

void OpPlanner::adopt(Placement& placement) const {
  if (placement.on_device.size() != placement.shards) {
    placement.on_device.assign(placement.shards, false);
    for (StepId step = 0; step < flops_.size(); ++step)
      if (flops_[step] > 0) placement.on_device[placement.shard_of[step]] = true;
    for (StepId step = 0; step < flops_.size(); ++step)
      if (support_.cause_of[step] != kNone) placement.on_device[placement.shard_of[step]] = false;
  }

  for (StepId step = 0; step < placement.shard_of.size(); ++step) {
    const uint32_t shard = placement.shard_of[step];
    if (!placement.on_device[shard] || support_.cause_of[step] == kNone) continue;
    const Support::Cause& cause = support_.causes[support_.cause_of[step]];
    fail<PlanError>(
        "shard {} is the device's, but {} in it is kept off that by {}: {}; plan again for this model and "
        "these sizes alone",
        shard, describe_node(*analysis_.node_of(step).proto), cause.name, cause.advice);
  }
}

std::vector<OffDevice> OpPlanner::explain(const Placement& placement) const {
  std::vector<uint64_t> counted;
  counted.reserve(flops_.size());
  for (const Step& step : analysis_.flow.steps)
    counted.push_back(scenario_.costs.front()->graph.flops[step.node]);
  return explain_off_device(analysis_.flow, support_, counted, placement.shard_of, placement.on_device);
}

}  // namespace onnxsplit
