// Most steps go into their shard as they are. Arithmetic on sizes may be folded, moved or written anew, so it
// counts only where it runs from a tensor of one segment to a node of the same, at sizes that are open.
#include "plan/node_bytes.h"

#include <algorithm>

namespace onnxsplit {
namespace {

/// A field's tag and its length.
constexpr uint64_t kFieldBytes = 2;

/// By step of the segments: whether it is surely kept. `segment_of` is kNone for the others.
std::vector<bool> kept_steps(const ModelAnalysis& analysis, const std::vector<uint32_t>& segment_of) {
  const std::vector<Step>& steps = analysis.flow.steps;
  const std::vector<bool>& is_operand = analysis.traffic.is_shape_operand;

  std::vector<bool> is_local(steps.size());
  for (StepId id = 0; id < steps.size(); ++id) {
    const auto is_here = [&](StepId maker) { return segment_of[maker] == segment_of[id] && is_local[maker]; };
    const Step& step = steps[id];
    is_local[id] = !is_operand[id] || (!analysis.folds_sizes && std::ranges::all_of(step.before, is_here));
  }

  std::vector<bool> is_kept(steps.size());
  for (StepId id = steps.size(); id-- > 0;) {
    const auto needs_it = [&](StepId reader) {
      return segment_of[reader] == segment_of[id] && is_kept[reader] && !analysis.node_of(reader).is("TopK");
    };
    is_kept[id] = segment_of[id] != kNone && is_local[id] && analysis.node_of(id).subgraphs.empty() &&
                  (!is_operand[id] || std::ranges::any_of(steps[id].after, needs_it));
  }
  return is_kept;
}

/// What a stored value takes beside its elements.
uint64_t bytes_around_constant(const Graph& graph, const Value& value) {
  if (value.has_weight()) return value.name.size() + (2 * kFieldBytes);
  if (value.producer == kNone || !graph.nodes[value.producer].is("Constant")) return 0;
  const onnx::NodeProto& node = *graph.nodes[value.producer].proto;
  return node.name().size() + node.op_type().size() + value.name.size() + (3 * kFieldBytes);
}

}  // namespace

std::vector<uint64_t> least_node_bytes(const ModelAnalysis& analysis, const Positions& places) {
  std::vector<uint32_t> segment_of(analysis.flow.steps.size(), kNone);
  for (size_t segment = 0; segment + 1 < places.size(); ++segment)
    for (const StepId step : analysis.timeline.steps({.begin = places[segment], .end = places[segment + 1]}))
      segment_of[step] = segment;
  const std::vector<bool> is_kept = kept_steps(analysis, segment_of);

  const Graph& graph = analysis.model.graph;
  std::vector<bool> is_counted(graph.values.size());
  std::vector<uint64_t> bytes(places.size() - 1);
  for (StepId step = 0; step < is_kept.size(); ++step) {
    if (!is_kept[step]) continue;
    const Node& node = analysis.node_of(step);
    uint64_t& sum = bytes[segment_of[step]];
    sum += node.proto->ByteSizeLong() + kFieldBytes;
    for (const ValueId read : node.is("TopK") ? Ids() : node.reads) {
      if (!is_counted[read]) sum += bytes_around_constant(graph, graph.values[read]);
      is_counted[read] = true;
    }
  }
  return bytes;
}

}  // namespace onnxsplit
