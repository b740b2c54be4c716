// A part that starts at some tensors may need others from before them. Two kinds must be told apart:
//
//   ids -> embedding -> h4 -> attention -> [a] -> Add(a, h4) -> ...      mask -> Where -> each attention
//
// To compute h4, a part that starts at `a` would run the very layers that it was to leave out, so h4 is a
// hole. The mask is a side input, and is computed from the model's input as a matter of course.
//
// So a hole lies before one of the starting tensors, and either has passed through a layer's weights or
// draws on every input that this starting tensor draws on.
#include "cut/holes.h"

#include <algorithm>

namespace onnxsplit {
namespace {

/// By value: whether `tensor` is computed from its elements, as opposed to its size.
std::vector<bool> data_behind(const ModelAnalysis& analysis, ValueId tensor) {
  const Graph& graph = analysis.model.graph;
  std::vector<bool> is_behind(graph.values.size());
  for (std::vector<ValueId> pending = {tensor}; !pending.empty();) {
    const NodeId producer = graph.values[pending.back()].producer;
    pending.pop_back();
    if (producer == kNone || only_measures(graph.nodes[producer])) continue;
    for (const ValueId read : graph.nodes[producer].reads) {
      if (is_behind[read] || !analysis.flow.varies[read]) continue;
      is_behind[read] = true;
      pending.push_back(read);
    }
  }
  return is_behind;
}

/// By value: whether it is computed from the elements of a value that is marked, or is marked itself.
std::vector<bool> data_after(const Graph& graph, std::vector<bool> is_marked) {
  for (const Node& node : graph.nodes) {
    if (only_measures(node) || std::ranges::none_of(node.reads, [&](ValueId id) { return is_marked[id]; }))
      continue;
    for (const ValueId output : node.outputs)
      if (output != kNone) is_marked[output] = true;
  }
  return is_marked;
}

/// A Gather does not count, since it also looks up the tables of positions.
std::vector<bool> data_after_weights(const ModelAnalysis& analysis) {
  std::vector<bool> is_product(analysis.model.graph.values.size());
  for (StepId step = 0; step < analysis.flow.steps.size(); ++step) {
    const Node& node = analysis.node_of(step);
    const bool is_lookup = node.is("Gather") || node.is("Slice") || node.is("Where");
    if (!analysis.flow.steps[step].reads_matrix || is_lookup) continue;
    for (const ValueId output : node.outputs)
      if (output != kNone) is_product[output] = true;
  }
  return data_after(analysis.model.graph, std::move(is_product));
}

/// Keeps those of the values that draw on every input of the model that is among them.
void keep_main_path(const Graph& graph, std::vector<bool>& values) {
  const std::vector<bool> given = values;
  bool has_input = false;
  for (const ValueId input : graph.inputs) {
    if (!given[input]) continue;
    has_input = true;
    std::vector<bool> is_input(values.size());
    is_input[input] = true;
    const std::vector<bool> draws_on_it = data_after(graph, std::move(is_input));
    for (ValueId id = 0; id < values.size(); ++id) values[id] = values[id] && draws_on_it[id];
  }
  if (!has_input) values.assign(values.size(), false);
}

}  // namespace

std::vector<bool> find_holes(const ModelAnalysis& analysis, const std::vector<ValueId>& from) {
  const Graph& graph = analysis.model.graph;
  const std::vector<bool> is_weighted = data_after_weights(analysis);
  std::vector<bool> is_hole(graph.values.size());

  for (const ValueId start : from) {
    const std::vector<bool> is_behind = data_behind(analysis, start);
    std::vector<bool> is_main = is_behind;
    keep_main_path(graph, is_main);
    for (ValueId id = 0; id < is_hole.size(); ++id) {
      const StepId maker = producer_step(analysis.model, analysis.flow, id);
      const bool is_data = maker != kNone && !analysis.traffic.is_shape_operand[maker];
      if (is_data && is_behind[id] && (is_weighted[id] || is_main[id])) is_hole[id] = true;
    }
  }
  for (const ValueId start : from) is_hole[start] = false;
  return is_hole;
}

}  // namespace onnxsplit
