#include "plan/cut_points.h"

#include <algorithm>
#include <numeric>

namespace onnxsplit {

CutPoints::CutPoints(const Survey& survey)
    : survey_(survey), crossing_(survey.timeline.order.size() + 1), untyped_(crossing_.size()) {
  const std::vector<size_t>& position = survey.timeline.position;
  for (ValueId value = 0; value < survey.flow.readers.size(); ++value) {
    const Ids& readers = survey.flow.readers[value];
    const StepId maker = maker_of(survey.model, survey.flow, value);
    if (maker == kNone || readers.empty()) continue;
    const size_t last = position[std::ranges::max(readers, {}, [&](StepId step) { return position[step]; })];
    const auto add = [&](std::vector<uint64_t>& changes, uint64_t amount) {
      changes[position[maker] + 1] += amount;
      changes[last + 1] -= amount;
    };
    add(crossing_, survey.traffic.bytes[value]);
    add(untyped_, survey.shapes.types[value].is_declarable() ? 0 : 1);
  }
  std::partial_sum(crossing_.begin(), crossing_.end(), crossing_.begin());
  std::partial_sum(untyped_.begin(), untyped_.end(), untyped_.begin());
}

Positions CutPoints::inside(const Stretch& stretch, bool typed_only) const {
  Positions positions = {stretch.begin};
  for (size_t at = stretch.begin + 1; at < stretch.end; ++at)
    if (survey_.flow.steps[survey_.timeline.order[at]].stays_with == kNone &&
        (!typed_only || untyped_[at] == 0))
      positions.push_back(at);
  return positions;
}

Positions CutPoints::between_layers(const Stretch& stretch) const {
  Positions positions = {stretch.begin};
  for (size_t layer = 1; layer < survey_.layers.list.size(); ++layer)
    positions.push_back(survey_.timeline.layer(layer).begin);
  return positions;
}

Row CutPoints::row(const Positions& starts, size_t end) const {
  const Timeline& timeline = survey_.timeline;
  Row row;
  for (const Weight& weight : survey_.flow.weights) row.item_bytes.push_back(weight.bytes);
  for (size_t i = 0; i < starts.size(); ++i) {
    Segment& segment = row.segments.emplace_back();
    const bool between_layers = std::ranges::binary_search(timeline.sections, starts[i], {}, &Stretch::begin);
    segment.cut_before = {.inside_layers = between_layers ? 0U : 1U, .crossing = crossing_[starts[i]]};
    for (const StepId step :
         timeline.steps({.begin = starts[i], .end = i + 1 < starts.size() ? starts[i + 1] : end}))
      std::ranges::copy(charged_weights(survey_.flow, survey_.traffic, step),
                        std::back_inserter(segment.items));
  }
  if (end == timeline.order.size())
    std::ranges::copy(survey_.flow.output_weights, std::back_inserter(row.segments.back().items));
  return row;
}

}  // namespace onnxsplit
