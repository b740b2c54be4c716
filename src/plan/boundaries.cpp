#include "plan/boundaries.h"

#include <algorithm>

#include "analysis/selection.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

struct Boundary {
  std::string text;           ///< as the user gave it; empty for the edge of the embeddings or the head
  std::vector<StepId> steps;  ///< that must run before it
  size_t last_position = 0;
};

/// kNone for what no step makes.
StepId step_behind(const ModelAnalysis& analysis, ValueId value) {
  const Graph& graph = analysis.model.graph;
  // Behind a DequantizeLinear, it is the quantized tensor that crosses.
  const NodeId producer = graph.values[value].producer;
  if (producer != kNone && analysis.flow.varies[value] && is_copied(analysis.flow, graph.nodes[producer]) &&
      analysis.flow.step_of[producer] == kNone)
    value = graph.nodes[producer].reads.front();
  return producer_step(analysis.model, analysis.flow, value);
}

Boundary named_boundary(const ModelAnalysis& analysis, const Selector& selector, const std::string& text) {
  Boundary boundary{.text = text};
  for (const std::string& name : selector.split_list(text)) {
    const size_t count = boundary.steps.size();
    for (const ValueId value : selector.find(name, Selector::Side::kLeaving))
      if (const StepId step = step_behind(analysis, value); step != kNone) boundary.steps.push_back(step);
    if (boundary.steps.size() == count)
      fail<PlanError>(
          "cannot cut at '{}': it is an input, a constant or unused; name a tensor that is computed from the "
          "inputs",
          name);
  }
  for (const StepId step : boundary.steps)
    boundary.last_position = std::max(boundary.last_position, analysis.timeline.position[step]);
  return boundary;
}

Boundary boundary_before(const Timeline& timeline, size_t position) {
  const std::span<const StepId> steps = timeline.steps({.begin = 0, .end = position});
  return {.steps = {steps.begin(), steps.end()}, .last_position = position - 1};
}

/// Puts `pending` and all that they need into `shard`, but for what has a shard. Returns how many that is.
size_t claim_needed(const ModelAnalysis& analysis, std::vector<StepId> pending, size_t shard,
                    std::vector<size_t>& shard_at) {
  size_t count = 0;
  while (!pending.empty()) {
    const StepId id = pending.back();
    pending.pop_back();
    size_t& own = shard_at[analysis.timeline.position[id]];
    if (own != SIZE_MAX) continue;
    own = shard;
    ++count;

    const Step& step = analysis.flow.steps[id];
    pending.insert(pending.end(), step.before.begin(), step.before.end());
    std::ranges::copy_if(step.after, std::back_inserter(pending),
                         [&](StepId reader) { return analysis.flow.steps[reader].stays_with == id; });
  }
  return count;
}

/// Sizes that are measured before a boundary for later readers count as before it, so that a layer stays
/// whole. They cost that shard nothing, since their readers work them out again.
size_t claim_sizes(const ModelAnalysis& analysis, const Boundary& boundary, size_t shard,
                   std::vector<size_t>& shard_at) {
  const Timeline& timeline = analysis.timeline;
  const auto has_shard = [&](StepId step) { return shard_at[timeline.position[step]] != SIZE_MAX; };
  size_t count = 0;
  for (const StepId step : timeline.steps({.begin = 0, .end = boundary.last_position})) {
    if (has_shard(step) || !analysis.traffic.is_shape_operand[step] ||
        !std::ranges::all_of(analysis.flow.steps[step].before, has_shard))
      continue;
    shard_at[timeline.position[step]] = shard;
    ++count;
  }
  return count;
}

}  // namespace

std::vector<size_t> cut_at_boundaries(const ModelAnalysis& analysis, const Parts& parts,
                                      const std::vector<std::string>& boundaries) {
  const Selector selector(analysis);
  std::vector<Boundary> ordered;
  ordered.reserve(boundaries.size());
  for (const std::string& text : boundaries) ordered.push_back(named_boundary(analysis, selector, text));
  if (parts.embeddings) ordered.push_back(boundary_before(analysis.timeline, parts.body.begin));
  if (parts.head) ordered.push_back(boundary_before(analysis.timeline, parts.head->begin));
  std::ranges::stable_sort(ordered, {}, [](const Boundary& boundary) {
    return std::pair(boundary.last_position, !boundary.text.empty());
  });

  std::vector<size_t> shard_at(analysis.timeline.order.size(), SIZE_MAX);
  size_t shard = 0;
  size_t left = shard_at.size();
  for (const Boundary& boundary : ordered) {
    const size_t claimed = claim_needed(analysis, boundary.steps, shard, shard_at);
    if (claimed == 0) continue;
    left -= claimed + claim_sizes(analysis, boundary, shard++, shard_at);
    if (left == 0)
      fail<PlanError>("cannot cut at '{}': nothing runs after it; name an earlier tensor", boundary.text);
  }
  std::ranges::replace(shard_at, SIZE_MAX, shard);
  return shard_at;
}

}  // namespace onnxsplit
