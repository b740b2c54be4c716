// A part is what its outputs need, back to its inputs. Sizes are the exception: an exporter measures the
// embeddings once for all layers, and following that would bring the embedding table into each part. So a
// size that is measured outside the part is worked out again, as in a shard, and followed only if that fails.
#include "cut/part.h"

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"
#include "cut/holes.h"

namespace onnxsplit {
namespace {

class PartSelector {
 public:
  PartSelector(const ModelAnalysis& analysis, const PartEdges& edges)
      : analysis_(analysis),
        graph_(analysis.model.graph),
        starts_(edges.from),
        is_start_(graph_.values.size()),
        sources_{.analysis = analysis} {
    starts_.insert(starts_.end(), edges.offered.begin(), edges.offered.end());
    for (const ValueId id : starts_) {
      is_start_[id] = true;
      if (const StepId maker = step_of(id); maker != kNone) sources_.is_pinned[maker] = true;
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
      warn(observer, fmt::format("these outputs are computed before {}, and are left out: {}", option("from"),
                                 list_names(left_out, 3)));
    return outputs;
  }

  /// A size that cannot be rebuilt is pinned, so that the next walk follows it.
  Shard select(const std::vector<ValueId>& outputs) {
    for (;;) {
      Shard part{.outputs = outputs};
      Collector collector(analysis_, std::bind_front(&PartSelector::is_taken, this), part);
      if (pin_sizes_measured_inside(part, collector)) continue;

      collector.rebuild_sizes(sources_);
      if (!pin_sizes(part.inputs)) return part;
    }
  }

 private:
  [[nodiscard]] StepId step_of(ValueId id) const {
    return producer_step(analysis_.model, analysis_.flow, id);
  }
  [[nodiscard]] size_t position_of(ValueId id) const { return analysis_.timeline.position[step_of(id)]; }

  [[nodiscard]] bool is_size(ValueId id) const {
    return rebuilds_ && step_of(id) != kNone && analysis_.traffic.is_shape_operand[step_of(id)] &&
           !sources_.is_pinned[step_of(id)];
  }

  [[nodiscard]] bool is_taken(ValueId id, NodeId reader) const {
    if (is_size(id)) return true;
    if (is_hole_[id]) fail_at_hole(id, reader);
    return is_start_[id] || analysis_.model.is_input(id);
  }

  /// Returns whether there were any.
  bool pin_sizes(std::vector<ValueId> values) {
    std::erase_if(values, [&](ValueId id) { return !is_size(id); });
    for (const ValueId id : values) sources_.is_pinned[step_of(id)] = true;
    return !values.empty();
  }

  /// The arithmetic that starts from tensors of the part is its own. Returns whether it lacks any of that.
  bool pin_sizes_measured_inside(const Shard& part, const Collector& collector) {
    std::vector<bool> is_measured(graph_.values.size());
    const auto is_inside = [&](ValueId id) {
      return is_measured[id] || (collector.has(id) && analysis_.flow.varies[id] && !is_size(id));
    };
    std::vector<ValueId> measured;
    for (const Node& node : graph_.nodes) {
      if (std::ranges::none_of(node.reads, is_inside)) continue;
      for (const ValueId output : node.outputs) {
        if (output == kNone || !is_size(output)) continue;
        is_measured[output] = true;
        measured.push_back(output);
      }
    }
    return std::ranges::any_of(part.inputs, [&](ValueId id) { return is_measured[id]; }) &&
           pin_sizes(measured);
  }

  [[noreturn]] void fail_at_hole(ValueId id, NodeId reader) const {
    if (reader == kNone)
      fail<PlanError>("'{}' is computed before {}, so the part cannot give it; name a later tensor with {}",
                      graph_.name(id), option("from"), option("to"));
    fail<PlanError>("{} leaves a hole: {} needs '{}', which is computed before the part; add {}",
                    option("from"), describe_node(*graph_.nodes[reader].proto), graph_.name(id),
                    option("from", fmt::format("'{}'", graph_.name(id))));
  }

  const ModelAnalysis& analysis_;
  const Graph& graph_;
  std::vector<ValueId> starts_;
  std::vector<bool> is_start_;  // by value
  std::vector<bool> is_hole_;   // by value
  SizeSources sources_;
  bool rebuilds_ = false;
};

/// A node with several outputs may be needed for one while another is an input of the part.
void require_single_definitions(const Graph& graph, const Shard& part) {
  for (const ValueId id : part.inputs)
    if (const NodeId producer = graph.values[id].producer; std::ranges::binary_search(part.nodes, producer))
      fail<PlanError>(
          "{} leaves a hole: the part needs another output of {}, which also makes '{}'; give {} all its "
          "outputs that are read",
          option("from"), describe_node(*graph.nodes[producer].proto), graph.name(id), option("from"));
}

}  // namespace

Shard select_part(const ModelAnalysis& analysis, const PartEdges& edges, const Observer& observer) {
  const Graph& graph = analysis.model.graph;
  PartSelector selector(analysis, edges);
  Shard part = selector.select(edges.to.empty() ? selector.reachable_outputs(observer) : edges.to);

  // Those that were asked for come first, then what enters a module, then the model's own.
  std::vector<ValueId> inputs = edges.from;
  for (const ValueId id : edges.from) {
    const NodeId maker = graph.values[id].producer;
    if (std::ranges::binary_search(part.inputs, id) || std::ranges::binary_search(part.nodes, maker))
      continue;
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
