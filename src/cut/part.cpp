// A part is what its outputs need, back to its inputs. Sizes are the exception: an exporter measures the
// embeddings once for all layers, and following that would bring the embedding table into each part. So a
// size that is measured outside the part is worked out again, as in a shard, and followed only if that fails.
#include "cut/part.h"

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"
#include "cut/holes.h"
#include "cut/shape_operands.h"

namespace onnxsplit {
namespace {

class PartSelector {
 public:
  PartSelector(const ModelAnalysis& analysis, const PartEdges& edges)
      : analysis_(analysis),
        graph_(analysis.model.graph),
        starts_(edges.from),
        is_start_(graph_.values.size()),
        is_pinned_(analysis.flow.steps.size()) {
    starts_.insert(starts_.end(), edges.offered.begin(), edges.offered.end());
    for (const ValueId id : starts_) {
      is_start_[id] = true;
      if (const StepId maker = step_of(id); maker != kNone) is_pinned_[maker] = true;
    }
    is_hole_ = find_holes(analysis, starts_);
    rebuilds_ = std::ranges::any_of(starts_, [&](ValueId id) { return !analysis.model.is_input(id); });
  }

  /// The model's outputs, but for those from before the starting tensors that only a hole leads to.
  [[nodiscard]] std::vector<ValueId> reachable_outputs(const Observer& observer) const {
    std::vector<bool> needs_hole = is_hole_;
    for (const Node& node : graph_.nodes) {
      if (only_measures(node) || std::ranges::none_of(node.reads, [&](ValueId id) { return needs_hole[id]; }))
        continue;
      for (const ValueId output : node.outputs)
        if (output != kNone && !is_start_[output]) needs_hole[output] = true;
    }

    size_t last_start = 0;
    for (const ValueId id : starts_)
      if (step_of(id) != kNone) last_start = std::max(last_start, position_of(id));
    std::vector<ValueId> outputs;
    std::vector<std::string> left_out;
    for (const ValueId id : graph_.outputs) {
      if (needs_hole[id] && step_of(id) != kNone && position_of(id) <= last_start)
        left_out.push_back(graph_.name(id));
      else
        outputs.push_back(id);
    }

    if (outputs.empty()) return graph_.outputs;
    if (!left_out.empty())
      warn(observer, fmt::format("these outputs are computed before --from, and are left out: {}",
                                 list_names(left_out, 3)));
    return outputs;
  }

  Shard select(const std::vector<ValueId>& outputs) {
    for (;;) {
      Shard part{.outputs = outputs};
      is_held_.assign(graph_.values.size(), false);
      std::vector<ValueId> sizes = collect(outputs, part);
      sizes = collect_measured_inside(std::move(sizes), part);
      if (rebuild(sizes, part)) return part;
    }
  }

 private:
  [[nodiscard]] StepId step_of(ValueId id) const {
    return producer_step(analysis_.model, analysis_.flow, id);
  }
  [[nodiscard]] size_t position_of(ValueId id) const { return analysis_.timeline.position[step_of(id)]; }

  [[nodiscard]] bool is_size(ValueId id) const {
    return rebuilds_ && step_of(id) != kNone && analysis_.traffic.is_shape_operand[step_of(id)] &&
           !is_pinned_[step_of(id)];
  }

  /// Walks back from values, and returns the sizes at which it stopped.
  std::vector<ValueId> collect(const std::vector<ValueId>& values, Shard& part) {
    std::vector<ValueId> sizes;
    std::vector<std::pair<ValueId, NodeId>> pending;  // each with its reader
    pending.reserve(values.size());
    for (const ValueId id : values) pending.emplace_back(id, kNone);

    while (!pending.empty()) {
      const auto [id, reader] = pending.back();
      pending.pop_back();
      if (is_held_[id]) continue;
      if (is_size(id)) {
        sizes.push_back(id);
        continue;
      }
      if (is_hole_[id]) fail_at_hole(id, reader);
      is_held_[id] = true;

      const Value& value = graph_.values[id];
      if (is_start_[id] || analysis_.model.is_input(id)) part.inputs.push_back(id);
      if (value.has_weight() && (!is_start_[id] || analysis_.model.is_input(id)))
        part.initializers.push_back(id);
      if (is_start_[id] || value.producer == kNone) continue;
      part.nodes.push_back(value.producer);
      for (const ValueId read : graph_.nodes[value.producer].reads)
        pending.emplace_back(read, value.producer);
    }
    return sizes;
  }

  /// Takes in the arithmetic that starts from tensors of the part, and returns the sizes that are left.
  std::vector<ValueId> collect_measured_inside(std::vector<ValueId> sizes, Shard& part) {
    std::vector<bool> is_inside = is_held_;
    for (const Node& node : graph_.nodes) {
      const bool reads_inside = std::ranges::any_of(
          node.reads, [&](ValueId id) { return is_inside[id] && analysis_.flow.varies[id]; });
      for (const ValueId output : node.outputs)
        if (output != kNone && reads_inside && is_size(output)) is_inside[output] = true;
    }

    std::vector<ValueId> outside;
    while (!sizes.empty()) {
      const ValueId id = sizes.back();
      sizes.pop_back();
      if (!is_inside[id]) outside.push_back(id);
      if (!is_inside[id] || is_held_[id]) continue;
      is_pinned_[step_of(id)] = true;
      std::ranges::copy(collect({id}, part), std::back_inserter(sizes));
    }
    // Another output of its node may have brought one in since.
    std::erase_if(outside, [&](ValueId id) { return is_held_[id]; });
    return outside;
  }

  /// False if some cannot be rebuilt. Those are then pinned, so that the next walk follows them.
  bool rebuild(const std::vector<ValueId>& sizes, Shard& part) {
    std::vector<ValueId> taken = sizes;
    std::ranges::copy_if(part.inputs, std::back_inserter(taken),
                         [&](ValueId id) { return analysis_.flow.varies[id]; });
    sort_unique(taken);
    const auto proven_shapes = [&]() -> const Inference& {
      if (!proven_shapes_)
        proven_shapes_ =
            infer_shapes(analysis_.model, {.dims = analysis_.dims, .distrust_declarations = true});
      return *proven_shapes_;
    };
    Rebuilt rebuilt = rebuild_shape_operands(
        {.analysis = analysis_, .is_pinned = is_pinned_, .proven_shapes = proven_shapes}, taken);

    bool is_whole = true;
    for (const ValueId id : sizes) {
      if (rebuilt.values.contains(id)) continue;
      is_pinned_[step_of(id)] = true;
      is_whole = false;
    }
    if (!is_whole) return false;

    part.rebuilt = std::move(rebuilt.new_nodes);
    std::vector<ValueId> reads(rebuilt.measured_inputs.begin(), rebuilt.measured_inputs.end());
    for (const NodeId id : rebuilt.copied_nodes) {
      part.nodes.push_back(id);
      std::ranges::copy_if(graph_.nodes[id].reads, std::back_inserter(reads),
                           [&](ValueId read) { return !analysis_.flow.varies[read]; });
    }
    collect(reads, part);
    return true;
  }

  [[noreturn]] void fail_at_hole(ValueId id, NodeId reader) const {
    if (reader == kNone)
      fail<PlanError>(
          "'{}' is computed before --from, so the part cannot give it; name a later tensor with --to",
          graph_.name(id));
    fail<PlanError>("--from leaves a hole: {} needs '{}', which is computed before the part; add --from '{}'",
                    describe_node(*graph_.nodes[reader].proto), graph_.name(id), graph_.name(id));
  }

  const ModelAnalysis& analysis_;
  const Graph& graph_;
  std::vector<ValueId> starts_;
  std::vector<bool> is_start_;   // by value
  std::vector<bool> is_hole_;    // by value
  std::vector<bool> is_held_;    // by value
  std::vector<bool> is_pinned_;  // by step: what it makes is not rebuilt
  bool rebuilds_ = false;
  std::optional<Inference> proven_shapes_;
};

/// A node with several outputs may be needed for one while another is an input of the part.
void require_single_definitions(const Graph& graph, const Shard& part) {
  for (const ValueId id : part.inputs)
    if (const NodeId producer = graph.values[id].producer; std::ranges::binary_search(part.nodes, producer))
      fail<PlanError>(
          "--from leaves a hole: the part needs another output of {}, which also makes '{}'; give --from all "
          "its outputs that are read",
          describe_node(*graph.nodes[producer].proto), graph.name(id));
}

}  // namespace

Shard select_part(const ModelAnalysis& analysis, const PartEdges& edges, const Observer& observer) {
  const Graph& graph = analysis.model.graph;
  PartSelector selector(analysis, edges);
  Shard part = selector.select(edges.to.empty() ? selector.reachable_outputs(observer) : edges.to);
  sort_unique(part.nodes);
  sort_unique(part.inputs);

  // Those that were asked for come first, then what enters a module, then the model's own.
  std::vector<ValueId> inputs = edges.from;
  for (const ValueId id : edges.from) {
    if (std::ranges::binary_search(part.inputs, id)) continue;
    if (!analysis.model.is_input(id))
      warn(observer, fmt::format("nothing in the part reads '{}'", graph.name(id)));
    else if (graph.values[id].has_weight())
      part.initializers.push_back(id);
  }
  std::ranges::stable_sort(part.inputs, {}, [&](ValueId id) { return analysis.model.is_input(id); });
  std::ranges::copy_if(part.inputs, std::back_inserter(inputs),
                       [&](ValueId id) { return std::ranges::count(edges.from, id) == 0; });
  part.inputs = std::move(inputs);
  sort_unique(part.initializers);

  require_single_definitions(graph, part);
  return part;
}

}  // namespace onnxsplit
