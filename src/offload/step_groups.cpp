// To tie a step to one that it reads, we add an edge back to that. Whatever then lies on a cycle must be in
// one shard, so the groups are the strongly connected components, which Kosaraju's two passes find.
#include "offload/step_groups.h"

#include <algorithm>
#include <ranges>

namespace onnxsplit {
namespace {

using Edges = std::vector<Ids>;  // by step

/// A bias and an activation may stand between a quantized op and its QuantizeLinear.
constexpr size_t kMaxQdqFollowers = 2;

bool reads_dequantized(const ModelAnalysis& analysis, StepId step) {
  const Graph& graph = analysis.model.graph;
  return std::ranges::any_of(analysis.node_of(step).reads, [&](ValueId id) {
    const NodeId maker = graph.values[id].producer;
    return maker != kNone && analysis.flow.varies[id] && graph.nodes[maker].op == "DequantizeLinear";
  });
}

/// The step that starts the QDQ group which this QuantizeLinear ends, or else the one that it stays with.
StepId start_of_group(const ModelAnalysis& analysis, StepId quantizer) {
  const std::vector<Step>& steps = analysis.flow.steps;
  StepId step = steps[quantizer].stays_with;
  for (size_t followers = 0; !reads_dequantized(analysis, step); ++followers) {
    const Node& node = analysis.node_of(step);
    const bool may_follow = node.is("Relu") || node.is("Clip") || node.is("Add");
    if (!may_follow || followers == kMaxQdqFollowers || steps[step].sources.size() != 1 ||
        steps[step].before.empty())
      return steps[quantizer].stays_with;
    step = steps[step].before.front();
  }
  return step;
}

/// The steps in the order in which a depth-first search is done with them.
std::vector<StepId> finishing_order(const Edges& edges) {
  std::vector<StepId> order;
  std::vector<bool> is_met(edges.size());
  std::vector<std::pair<StepId, size_t>> path;  // each with the next of its edges to follow
  const auto meet = [&](StepId step) {
    if (!is_met[step]) path.emplace_back(step, 0);
    is_met[step] = true;
  };

  for (StepId root = edges.size(); root-- > 0;) {
    for (meet(root); !path.empty();) {
      auto& [step, next] = path.back();
      if (next < edges[step].size()) {
        meet(edges[step][next++]);
      } else {
        order.push_back(step);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

std::vector<uint32_t> group_steps(const ModelAnalysis& analysis) {
  const std::vector<Step>& steps = analysis.flow.steps;
  Edges forward;
  Edges backward;
  for (const Step& step : steps) {
    forward.push_back(step.after);
    backward.push_back(step.before);
  }

  const auto tie = [&](StepId reader, StepId earlier) {
    forward[reader].push_back(earlier);
    backward[earlier].push_back(reader);
  };
  for (StepId id = 0; id < steps.size(); ++id) {
    if (steps[id].stays_with != kNone) tie(id, start_of_group(analysis, id));
    for (const ValueId source : steps[id].sources)
      if (const StepId maker = producer_step(analysis.model, analysis.flow, source);
          maker != kNone && !analysis.shapes.types[source].is_declarable())
        tie(id, maker);
  }

  std::vector<uint32_t> group_of(steps.size(), kNone);
  uint32_t groups = 0;
  const std::vector<StepId> order = finishing_order(forward);
  for (const StepId root : std::views::reverse(order)) {
    if (group_of[root] != kNone) continue;
    for (std::vector<StepId> pending = {root}; !pending.empty();) {
      const StepId step = pending.back();
      pending.pop_back();
      if (group_of[step] != kNone) continue;
      group_of[step] = groups;
      pending.insert(pending.end(), backward[step].begin(), backward[step].end());
    }
    ++groups;
  }
  return group_of;
}

}  // namespace onnxsplit
