// A shard holds what its outputs need and no more. So we build the last one first: what it takes from
// earlier shards becomes their outputs.
//
// A tensor does not cross just to be measured. Its Shape moves to the shard that makes it, and from there on
// is a shape operand like any other: rebuilt where it is read, if that can be done.
//
// A recomputed step is copied to each shard that reads it, as a constant is. What it reads is then an input
// of that shard: an input of the model, or a shape operand.
#include "cut/shards.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <functional>

#include "analysis/side_tables.h"
#include "base/messages.h"
#include "base/sorted.h"

namespace onnxsplit {
namespace {

/// The model's outputs in their own order, then the others.
void order_outputs(const Graph& graph, std::vector<ValueId>& outputs) {
  sort_unique(outputs);
  absl::flat_hash_set<ValueId> left(outputs.begin(), outputs.end());
  std::vector<ValueId> ordered;
  std::ranges::copy_if(graph.outputs, std::back_inserter(ordered),
                       [&](ValueId id) { return left.erase(id) > 0; });
  std::ranges::copy_if(outputs, std::back_inserter(ordered), [&](ValueId id) { return left.contains(id); });
  outputs = std::move(ordered);
}

/// Those of a shard's steps that only measure what earlier shards make, or do arithmetic on such sizes alone,
/// each with the shard that it can run in. `home` gives the shard of a step.
absl::flat_hash_map<StepId, uint32_t> movable_steps(const ModelAnalysis& analysis,
                                                    std::span<const StepId> steps,
                                                    const std::function<uint32_t(StepId)>& home,
                                                    const std::vector<bool>& is_pinned,
                                                    const std::vector<bool>& is_recomputed) {
  const Flow& flow = analysis.flow;
  const auto may_move = [&](StepId step) {
    return !is_pinned[step] && only_measures(analysis.node_of(step));
  };
  absl::flat_hash_map<StepId, uint32_t> moved;
  for (const StepId id : steps) {
    const Step& step = flow.steps[id];
    if (step.sources.empty() || is_pinned[id]) continue;

    if (may_move(id)) {
      const ValueId tensor = step.sources.front();
      const StepId maker = producer_step(analysis.model, flow, tensor);
      const auto takes_tensor = [&](StepId reader) { return home(reader) == home(id) && !may_move(reader); };
      if (maker != kNone && !is_recomputed[maker] && home(maker) < home(id) &&
          std::ranges::none_of(flow.readers[tensor], takes_tensor))
        moved[id] = home(maker);
    } else if (analysis.traffic.is_shape_operand[id] &&
               std::ranges::all_of(step.before, [&](StepId maker) { return moved.contains(maker); })) {
      uint32_t latest = 0;
      for (const StepId maker : step.before) latest = std::max(latest, moved.at(maker));
      moved[id] = latest;
    }
  }
  return moved;
}

}  // namespace

ShardBuilder::ShardBuilder(const ModelAnalysis& analysis, bool recomputes)
    : analysis_(analysis),
      sources_{.analysis = analysis},
      is_recomputed_(recomputes ? find_side_tables(analysis)
                                : std::vector<bool>(analysis.flow.steps.size())) {}

void ShardBuilder::pin_all() {
  pins_all_ = true;
  sources_.is_pinned.assign(sources_.is_pinned.size(), true);
}

std::vector<Shard> ShardBuilder::build(const std::vector<uint32_t>& shard_of, size_t count) {
  for (;;) {
    std::vector<Shard> shards = build_once(shard_of, count);
    bool has_new_pins = false;
    for (const Shard& shard : shards)
      if (shard.outputs.empty()) has_new_pins |= pin_work_of(shard, shards, shard_of);
    if (has_new_pins) continue;

    sources_.is_pinned.assign(sources_.is_pinned.size(), pins_all_);
    return shards;
  }
}

std::vector<Shard> ShardBuilder::build_once(const std::vector<uint32_t>& shard_of, size_t count) {
  std::vector<std::vector<StepId>> planned(count);
  for (StepId step = 0; step < shard_of.size(); ++step) planned[shard_of[step]].push_back(step);

  std::vector<uint32_t> runs_in = shard_of;
  const auto home = [&](StepId step) { return shard_of[step]; };
  for (const std::vector<StepId>& steps : planned)
    for (const auto& [step, shard] :
         movable_steps(analysis_, steps, home, sources_.is_pinned, is_recomputed_))
      runs_in[step] = shard;
  std::vector<std::vector<StepId>> running(count);
  for (StepId step = 0; step < runs_in.size(); ++step) running[runs_in[step]].push_back(step);

  std::vector<std::vector<ValueId>> wanted(count);
  const auto want = [&](ValueId value) {
    if (const StepId maker = producer_step(analysis_.model, analysis_.flow, value); maker != kNone)
      wanted[runs_in[maker]].push_back(value);
  };
  std::ranges::for_each(analysis_.model.graph.outputs, want);
  std::vector<Shard> shards(count);
  for (size_t index = count; index-- > 0;) {
    shards[index] = gather(planned[index], running[index], std::move(wanted[index]), index + 1 == count);
    std::ranges::for_each(shards[index].inputs, want);
  }
  return shards;
}

/// A shard that gives only sizes is idle once the others rebuild those, yet it must give something. So we pin
/// one chain of steps, from its last to one that runs in any case. False if they were all pinned already.
bool ShardBuilder::pin_work_of(const Shard& idle, const std::vector<Shard>& shards,
                               const std::vector<uint32_t>& shard_of) {
  bool has_new_pins = false;
  for (StepId id = idle.steps.empty() ? kNone : idle.steps.back(); id != kNone;) {
    const Step& step = analysis_.flow.steps[id];
    has_new_pins |= !sources_.is_pinned[id];
    sources_.is_pinned[id] = true;
    const bool runs_anyway = !analysis_.traffic.is_shape_operand[id] && !is_recomputed_[id] &&
                             std::ranges::binary_search(shards[shard_of[id]].nodes, step.node);
    id = runs_anyway || step.after.empty() ? kNone : step.after.front();
  }
  return has_new_pins;
}

std::vector<Shard> ShardBuilder::build(const Positions& starts) {
  std::vector<uint32_t> shard_of;
  shard_of.reserve(analysis_.timeline.position.size());
  for (const size_t position : analysis_.timeline.position)
    shard_of.push_back(std::ranges::upper_bound(starts, position) - starts.begin() - 1);
  return build(shard_of, starts.size());
}

Shard ShardBuilder::build_alone(const StepRange& range, bool gives_operands) {
  const Timeline& timeline = analysis_.timeline;
  const auto home = [&](StepId step) -> uint32_t {
    return (timeline.position[step] >= range.begin ? 1 : 0) + (timeline.position[step] >= range.end ? 1 : 0);
  };
  const auto runs_later = [&](StepId reader) { return timeline.position[reader] >= range.end; };
  const auto moved =
      movable_steps(analysis_, timeline.steps(range), home, sources_.is_pinned, is_recomputed_);
  std::vector<StepId> running;
  std::ranges::copy_if(timeline.steps(range), std::back_inserter(running),
                       [&](StepId step) { return !moved.contains(step); });

  std::vector<ValueId> outputs;
  std::vector<StepId> moved_here;  // at worst, each later step that measures what this shard makes
  for (const StepId step : running) {
    const bool may_cross =
        !is_recomputed_[step] && (gives_operands || !analysis_.traffic.is_shape_operand[step]);
    std::ranges::copy_if(analysis_.node_of(step).outputs, std::back_inserter(outputs), [&](ValueId id) {
      return id != kNone && (analysis_.model.graph.values[id].output != nullptr ||
                             (may_cross && std::ranges::any_of(analysis_.flow.readers[id], runs_later)));
    });
    if (!gives_operands) continue;
    std::ranges::copy_if(
        analysis_.flow.steps[step].after, std::back_inserter(moved_here),
        [&](StepId reader) { return runs_later(reader) && only_measures(analysis_.node_of(reader)); });
  }
  for (const StepId step : moved_here) {
    running.push_back(step);
    std::ranges::remove_copy(analysis_.node_of(step).outputs, std::back_inserter(outputs), kNone);
  }
  return gather(timeline.steps(range), running, std::move(outputs), range.end == timeline.order.size());
}

Shard ShardBuilder::build_of(std::span<const StepId> steps) {
  const absl::flat_hash_set<StepId> own(steps.begin(), steps.end());
  const auto is_given = [&](ValueId id) {
    return id != kNone && (analysis_.model.graph.values[id].output != nullptr ||
                           std::ranges::any_of(analysis_.flow.readers[id],
                                               [&](StepId reader) { return !own.contains(reader); }));
  };
  std::vector<ValueId> outputs;
  for (const StepId step : steps)
    std::ranges::copy_if(analysis_.node_of(step).outputs, std::back_inserter(outputs), is_given);
  return gather(steps, steps, std::move(outputs), false);
}

Shard ShardBuilder::gather(std::span<const StepId> planned, std::span<const StepId> running,
                           std::vector<ValueId> outputs, bool is_last) {
  const Graph& graph = analysis_.model.graph;
  if (is_last)  // constants, and inputs that are passed straight out
    std::ranges::copy_if(graph.outputs, std::back_inserter(outputs), [&](ValueId id) {
      return producer_step(analysis_.model, analysis_.flow, id) == kNone;
    });
  order_outputs(graph, outputs);
  Shard shard{.steps = {planned.begin(), planned.end()}, .outputs = std::move(outputs)};

  absl::flat_hash_set<NodeId> own(running.size());
  for (const StepId step : running) own.insert(analysis_.flow.steps[step].node);
  const auto is_taken = [&](ValueId id, NodeId) {
    const NodeId maker = graph.values[id].producer;
    if (!analysis_.flow.varies[id] || maker == kNone) return static_cast<bool>(analysis_.flow.varies[id]);
    if (own.contains(maker) || is_copied(analysis_.flow, graph.nodes[maker])) return false;
    const StepId step = analysis_.flow.step_of[maker];
    return step == kNone || !is_recomputed_[step] || sources_.is_pinned[step];
  };
  Collector(analysis_, is_taken, shard).rebuild_sizes(sources_);

  // The weights of a recomputed step count wherever it runs, and only there.
  std::vector<StepId> charged = shard.steps;
  std::erase_if(charged, [&](StepId step) { return is_recomputed_[step]; });
  for (const NodeId id : shard.nodes)
    if (const StepId step = analysis_.flow.step_of[id]; step != kNone && is_recomputed_[step])
      charged.push_back(step);
  shard.weight_bytes = analysis_.weight_bytes(charged, is_last ? analysis_.flow.output_weights : Ids());
  return shard;
}

void require_typed_cuts(const ModelAnalysis& analysis, const std::vector<Shard>& shards) {
  for (size_t index = 0; index < shards.size(); ++index) {
    for (const ValueId id : shards[index].inputs) {
      const Type& type = analysis.shapes.types[id];
      if (type.is_declarable() || analysis.model.graph.values[id].producer == kNone) continue;
      const auto reason = analysis.shapes.reasons.find(type.blocked_by);
      fail<PlanError>(
          "'{}' crosses into shard {}, but its {} is unknown. Inference was blocked by {}: {}. {}",
          analysis.model.graph.values[id].name, index, type.element == 0 ? "type" : "rank",
          describe_node(*type.blocked_by),
          reason != analysis.shapes.reasons.end() ? reason->second
                                                  : "what it gives depends on what is known only at run time",
          type.rank_varies ? fmt::format("Cut elsewhere, or fix those sizes with {}", option("dim"))
                           : "Store the tensor's type in the model's value_info, or cut elsewhere");
    }
  }
}

}  // namespace onnxsplit
