// A shard holds what its outputs need and no more. So we build the last one first: what it takes from
// earlier shards becomes their outputs.
#include "cut/shards.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"
#include "cut/shape_operands.h"

namespace onnxsplit {
namespace {

/// Walks back from values to the nodes, weights and inputs that a shard needs for them.
class Collector {
 public:
  Collector(const Survey& survey, std::span<const StepId> steps, Shard& shard)
      : survey_(survey),
        shard_(shard),
        own_(survey.model.graph.nodes.size()),
        seen_(survey.model.graph.values.size()) {
    for (const StepId step : steps) own_[survey.flow.steps[step].node] = true;
  }

  void collect(std::vector<ValueId> pending) {
    const Graph& graph = survey_.model.graph;
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (seen_[id]) continue;
      seen_[id] = true;
      const Value& value = graph.values[id];
      if (value.has_weight()) shard_.initializers.push_back(id);
      if (value.producer != kNone &&
          (own_[value.producer] || is_copied(survey_.flow, graph.nodes[value.producer]))) {
        const Node& node = graph.nodes[value.producer];
        shard_.nodes.push_back(value.producer);
        for (const ValueId output : node.outputs)
          if (output != kNone) seen_[output] = true;
        pending.insert(pending.end(), node.reads.begin(), node.reads.end());
      } else if (survey_.flow.varies[id]) {
        shard_.inputs.push_back(id);
      }
    }
  }

  /// Takes in nodes that compute what would else be inputs, with the constants that they read.
  void adopt(Rebuilt rebuilt) {
    shard_.rebuilt = std::move(rebuilt.new_nodes);
    std::erase_if(shard_.inputs, [&](ValueId id) { return rebuilt.values.contains(id); });
    std::vector<ValueId> constants;
    for (const NodeId id : rebuilt.copied_nodes) {
      shard_.nodes.push_back(id);
      std::ranges::copy_if(survey_.model.graph.nodes[id].reads, std::back_inserter(constants),
                           [&](ValueId read) { return !survey_.flow.varies[read]; });
    }
    collect(std::move(constants));
  }

 private:
  const Survey& survey_;
  Shard& shard_;
  std::vector<bool> own_;
  std::vector<bool> seen_;
};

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

}  // namespace

std::vector<Shard> ShardBuilder::build(const std::vector<uint32_t>& shard_of, size_t count) {
  std::vector<std::vector<StepId>> steps(count);
  for (StepId step = 0; step < shard_of.size(); ++step) steps[shard_of[step]].push_back(step);
  std::vector<Shard> shards(count);
  // A shard of nothing but shape arithmetic has work to do only if the others do not rebuild it.
  for (const bool rebuilds : {true, false}) {
    std::vector<std::vector<ValueId>> wanted(count);
    const auto want = [&](ValueId value) {
      if (const StepId maker = maker_of(survey_.model, survey_.flow, value); maker != kNone)
        wanted[shard_of[maker]].push_back(value);
    };
    std::ranges::for_each(survey_.model.graph.outputs, want);
    for (size_t index = count; index-- > 0;) {
      shards[index] = gather(steps[index], std::move(wanted[index]), index + 1 == count, rebuilds);
      std::ranges::for_each(shards[index].inputs, want);
    }
    if (std::ranges::none_of(shards, [](const Shard& shard) { return shard.outputs.empty(); })) break;
  }
  return shards;
}

std::vector<Shard> ShardBuilder::build(const Positions& starts) {
  std::vector<uint32_t> shard_of;
  shard_of.reserve(survey_.timeline.position.size());
  for (const size_t position : survey_.timeline.position)
    shard_of.push_back(std::ranges::upper_bound(starts, position) - starts.begin() - 1);
  return build(shard_of, starts.size());
}

Shard ShardBuilder::build_alone(const Stretch& stretch, bool gives_operands) {
  const Timeline& timeline = survey_.timeline;
  const auto runs_later = [&](StepId reader) { return timeline.position[reader] >= stretch.end; };
  std::vector<ValueId> outputs;
  for (const StepId step : timeline.steps(stretch)) {
    const bool may_cross = gives_operands || !survey_.traffic.is_shape_operand[step];
    std::ranges::copy_if(survey_.node_of(step).outputs, std::back_inserter(outputs), [&](ValueId id) {
      return id != kNone && (survey_.model.graph.values[id].output != nullptr ||
                             (may_cross && std::ranges::any_of(survey_.flow.readers[id], runs_later)));
    });
  }
  return gather(timeline.steps(stretch), std::move(outputs), stretch.end == timeline.order.size(), true);
}

Shard ShardBuilder::gather(std::span<const StepId> steps, std::vector<ValueId> outputs, bool is_last,
                           bool rebuilds) {
  const Graph& graph = survey_.model.graph;
  if (is_last)  // constants, and inputs that are passed straight out
    std::ranges::copy_if(graph.outputs, std::back_inserter(outputs),
                         [&](ValueId id) { return maker_of(survey_.model, survey_.flow, id) == kNone; });
  order_outputs(graph, outputs);
  Shard shard{.outputs = outputs,
              .weight_bytes = survey_.weight_bytes(steps, is_last ? survey_.flow.output_weights : Ids())};
  Collector collector(survey_, steps, shard);
  collector.collect(std::move(outputs));
  std::ranges::sort(shard.inputs);
  if (rebuilds)
    collector.adopt(rebuild_shape_operands(survey_, shard.inputs,
                                           [&]() -> const Inference& { return distrustful_shapes(); }));
  std::ranges::sort(shard.nodes);
  std::ranges::sort(shard.initializers);
  return shard;
}

const Inference& ShardBuilder::distrustful_shapes() {
  if (!distrustful_shapes_)
    distrustful_shapes_ = infer_shapes(survey_.model, {.dims = survey_.dims, .distrust_declarations = true});
  return *distrustful_shapes_;
}

void require_typed_cuts(const Survey& survey, const std::vector<Shard>& shards) {
  for (size_t index = 0; index < shards.size(); ++index) {
    for (const ValueId id : shards[index].inputs) {
      const Type& type = survey.shapes.types[id];
      if (type.is_declarable() || survey.model.graph.values[id].producer == kNone) continue;
      const auto reason = survey.shapes.reasons.find(type.blocked_by);
      fail<PlanError>(
          "'{}' crosses into shard {}, but its {} is unknown. Inference was blocked by {}: {}. Store the "
          "tensor's type in the model's value_info, or cut elsewhere",
          survey.model.graph.values[id].name, index, type.element == 0 ? "type" : "rank",
          describe_node(*type.blocked_by),
          reason != survey.shapes.reasons.end() ? reason->second
                                                : "what it gives depends on what is known only at run time");
    }
  }
}

}  // namespace onnxsplit
