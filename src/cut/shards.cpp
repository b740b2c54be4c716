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
  Collector(const ModelAnalysis& analysis, std::span<const StepId> steps, Shard& shard)
      : analysis_(analysis),
        shard_(shard),
        own_(analysis.model.graph.nodes.size()),
        seen_(analysis.model.graph.values.size()) {
    for (const StepId step : steps) own_[analysis.flow.steps[step].node] = true;
  }

  void collect(std::vector<ValueId> pending) {
    const Graph& graph = analysis_.model.graph;
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (seen_[id]) continue;
      seen_[id] = true;
      const Value& value = graph.values[id];
      if (value.has_weight()) shard_.initializers.push_back(id);
      if (value.producer != kNone &&
          (own_[value.producer] || is_copied(analysis_.flow, graph.nodes[value.producer]))) {
        const Node& node = graph.nodes[value.producer];
        shard_.nodes.push_back(value.producer);
        for (const ValueId output : node.outputs)
          if (output != kNone) seen_[output] = true;
        pending.insert(pending.end(), node.reads.begin(), node.reads.end());
      } else if (analysis_.flow.varies[id]) {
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
      std::ranges::copy_if(analysis_.model.graph.nodes[id].reads, std::back_inserter(constants),
                           [&](ValueId read) { return !analysis_.flow.varies[read]; });
    }
    collect(std::move(constants));
  }

 private:
  const ModelAnalysis& analysis_;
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
      if (const StepId maker = producer_step(analysis_.model, analysis_.flow, value); maker != kNone)
        wanted[shard_of[maker]].push_back(value);
    };
    std::ranges::for_each(analysis_.model.graph.outputs, want);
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
  shard_of.reserve(analysis_.timeline.position.size());
  for (const size_t position : analysis_.timeline.position)
    shard_of.push_back(std::ranges::upper_bound(starts, position) - starts.begin() - 1);
  return build(shard_of, starts.size());
}

Shard ShardBuilder::build_alone(const StepRange& range, bool gives_operands) {
  const Timeline& timeline = analysis_.timeline;
  const auto runs_later = [&](StepId reader) { return timeline.position[reader] >= range.end; };
  std::vector<ValueId> outputs;
  for (const StepId step : timeline.steps(range)) {
    const bool may_cross = gives_operands || !analysis_.traffic.is_shape_operand[step];
    std::ranges::copy_if(analysis_.node_of(step).outputs, std::back_inserter(outputs), [&](ValueId id) {
      return id != kNone && (analysis_.model.graph.values[id].output != nullptr ||
                             (may_cross && std::ranges::any_of(analysis_.flow.readers[id], runs_later)));
    });
  }
  return gather(timeline.steps(range), std::move(outputs), range.end == timeline.order.size(), true);
}

Shard ShardBuilder::gather(std::span<const StepId> steps, std::vector<ValueId> outputs, bool is_last,
                           bool rebuilds) {
  const Graph& graph = analysis_.model.graph;
  if (is_last)  // constants, and inputs that are passed straight out
    std::ranges::copy_if(graph.outputs, std::back_inserter(outputs), [&](ValueId id) {
      return producer_step(analysis_.model, analysis_.flow, id) == kNone;
    });
  order_outputs(graph, outputs);
  Shard shard{.steps = {steps.begin(), steps.end()},
              .outputs = outputs,
              .weight_bytes = analysis_.weight_bytes(steps, is_last ? analysis_.flow.output_weights : Ids())};
  Collector collector(analysis_, steps, shard);
  collector.collect(std::move(outputs));
  std::ranges::sort(shard.inputs);
  if (rebuilds)
    collector.adopt(rebuild_shape_operands(analysis_, shard.inputs,
                                           [&]() -> const Inference& { return proven_shapes(); }));
  std::ranges::sort(shard.nodes);
  std::ranges::sort(shard.initializers);
  return shard;
}

const Inference& ShardBuilder::proven_shapes() {
  if (!proven_shapes_)
    proven_shapes_ = infer_shapes(analysis_.model, {.dims = analysis_.dims, .distrust_declarations = true});
  return *proven_shapes_;
}

void require_typed_cuts(const ModelAnalysis& analysis, const std::vector<Shard>& shards) {
  for (size_t index = 0; index < shards.size(); ++index) {
    for (const ValueId id : shards[index].inputs) {
      const Type& type = analysis.shapes.types[id];
      if (type.is_declarable() || analysis.model.graph.values[id].producer == kNone) continue;
      const auto reason = analysis.shapes.reasons.find(type.blocked_by);
      fail<PlanError>(
          "'{}' crosses into shard {}, but its {} is unknown. Inference was blocked by {}: {}. Store the "
          "tensor's type in the model's value_info, or cut elsewhere",
          analysis.model.graph.values[id].name, index, type.element == 0 ? "type" : "rank",
          describe_node(*type.blocked_by),
          reason != analysis.shapes.reasons.end()
              ? reason->second
              : "what it gives depends on what is known only at run time");
    }
  }
}

}  // namespace onnxsplit
