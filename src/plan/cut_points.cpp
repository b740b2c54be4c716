#include "plan/cut_points.h"

#include <algorithm>
#include <numeric>

namespace onnxsplit {

Positions starts_of(const Partition& partition, const Positions& places) {
  Positions starts;
  starts.reserve(partition.starts.size());
  for (const size_t segment : partition.starts) starts.push_back(places[segment]);
  return starts;
}

CutPoints::CutPoints(const ModelAnalysis& analysis)
    : analysis_(analysis), crossing_(analysis.timeline.order.size() + 1), untyped_(crossing_.size()) {
  const std::vector<size_t>& position = analysis.timeline.position;
  for (ValueId value = 0; value < analysis.flow.readers.size(); ++value) {
    const Ids& readers = analysis.flow.readers[value];
    const StepId maker = producer_step(analysis.model, analysis.flow, value);
    if (maker == kNone || readers.empty()) continue;
    const size_t last = position[std::ranges::max(readers, {}, [&](StepId step) { return position[step]; })];
    const auto add = [&](std::vector<uint64_t>& changes, uint64_t amount) {
      changes[position[maker] + 1] += amount;
      changes[last + 1] -= amount;
    };
    add(crossing_, analysis.traffic.bytes[value]);
    add(untyped_, analysis.shapes.types[value].is_declarable() ? 0 : 1);
  }
  std::partial_sum(crossing_.begin(), crossing_.end(), crossing_.begin());
  std::partial_sum(untyped_.begin(), untyped_.end(), untyped_.begin());
}

Positions CutPoints::inside(const StepRange& range, bool typed_only) const {
  Positions positions = {range.begin};
  for (size_t at = range.begin + 1; at < range.end; ++at)
    if (analysis_.may_cut_before(at) && (!typed_only || untyped_[at] == 0)) positions.push_back(at);
  return positions;
}

Positions CutPoints::between_layers(const StepRange& range) const {
  Positions positions = {range.begin};
  for (size_t layer = 1; layer < analysis_.layers.list.size(); ++layer)
    positions.push_back(analysis_.timeline.layer(layer).begin);
  return positions;
}

Positions CutPoints::between_matrices(const StepRange& range) const {
  Positions positions;
  bool follows_matrix = false;
  std::optional<size_t> narrowest;
  for (size_t at = range.begin; at < range.end; ++at) {
    const Step& step = analysis_.flow.steps[analysis_.timeline.order[at]];
    // Of equals the latest, so that a bias and an activation stay with their product.
    const bool can_cut = follows_matrix && analysis_.may_cut_before(at) && untyped_[at] == 0;
    if (can_cut && (!narrowest || crossing_[at] <= crossing_[*narrowest])) narrowest = at;
    if (!step.reads_matrix) continue;

    if (narrowest) positions.push_back(*narrowest);
    narrowest.reset();
    follows_matrix = true;
  }
  return positions;
}

PartitionProblem CutPoints::problem(const Positions& starts, size_t end) const {
  const Timeline& timeline = analysis_.timeline;
  PartitionProblem problem;
  for (const Weight& weight : analysis_.flow.weights) problem.item_bytes.push_back(weight.bytes);
  for (size_t i = 0; i < starts.size(); ++i) {
    Segment& segment = problem.segments.emplace_back();
    const bool between_layers =
        std::ranges::binary_search(timeline.sections, starts[i], {}, &StepRange::begin);
    segment.cut_before = {.inside_layers = between_layers ? 0U : 1U, .crossing = crossing_[starts[i]]};
    for (const StepId step : timeline.steps(range_at(starts, i, end)))
      std::ranges::copy(charged_weights(analysis_.flow, analysis_.traffic, step),
                        std::back_inserter(segment.items));
  }
  if (end == timeline.order.size())
    std::ranges::copy(analysis_.flow.output_weights, std::back_inserter(problem.segments.back().items));
  return problem;
}

}  // namespace onnxsplit
