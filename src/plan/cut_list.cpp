// `--cut-at` puts before a cut just what its names need. So to cut at a position, we name the loose ends
// there: the steps before it that no other step before it needs. Shape operands go along by themselves.
#include "plan/cut_list.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/messages.h"
#include "cut/declarations.h"

namespace onnxsplit {
namespace {

/// Values that each hold for a range of positions, visited from the first position to the last.
class OpenValues {
 public:
  void add(ValueId value, const StepRange& range) {
    if (range.empty()) return;
    changes_.emplace(range.begin, value);
    changes_.emplace(range.end, value);
  }

  const std::set<ValueId>& at(size_t position) {
    for (auto next = changes_.begin(); next != changes_.end() && next->first <= position;
         next = changes_.erase(next))
      if (open_.erase(next->second) == 0) open_.insert(next->second);
    return open_;
  }

 private:
  std::multimap<size_t, ValueId> changes_;
  std::set<ValueId> open_;
};

/// For each step but the shape operands, an output; it holds from that step to the first that needs it.
OpenValues loose_ends(const ModelAnalysis& analysis) {
  const Timeline& timeline = analysis.timeline;
  const std::vector<bool>& is_operand = analysis.traffic.is_shape_operand;
  std::vector<size_t> needed_at(timeline.order.size(), timeline.order.size());

  OpenValues ends;
  for (auto step = static_cast<StepId>(needed_at.size()); step-- > 0;) {
    for (const StepId reader : analysis.flow.steps[step].after)
      needed_at[step] =
          std::min(needed_at[step], is_operand[reader] ? needed_at[reader] : timeline.position[reader]);
    if (is_operand[step]) continue;

    const Ids& outputs = analysis.node_of(step).outputs;
    const ValueId output = *std::ranges::find_if(outputs, [](ValueId id) { return id != kNone; });
    ends.add(output, {.begin = timeline.position[step] + 1, .end = needed_at[step] + 1});
  }
  return ends;
}

/// By position: the layer or the head that starts there.
std::map<size_t, std::string> section_starts(const ModelAnalysis& analysis) {
  std::map<size_t, std::string> names;
  for (size_t layer = 0; layer < analysis.layers.list.size(); ++layer)
    names[analysis.timeline.layer(layer).begin] = analysis.layers.list[layer].name;
  names[analysis.timeline.head().begin] = "head";
  return names;
}

}  // namespace

std::vector<uint64_t> running_weight_bytes(const ModelAnalysis& analysis) {
  std::vector<bool> is_counted(analysis.flow.weights.size());
  std::vector<uint64_t> bytes = {0};
  for (const StepId step : analysis.timeline.order) {
    bytes.push_back(bytes.back());
    for (const WeightId id : charged_weights(analysis.flow, analysis.traffic, step)) {
      if (!is_counted[id]) bytes.back() += analysis.flow.weights[id].bytes;
      is_counted[id] = true;
    }
  }
  return bytes;
}

CutList list_cuts(const ModelAnalysis& analysis, const WorkloadCosts& costs) {
  const Model& model = analysis.model;
  const std::vector<StepId>& order = analysis.timeline.order;
  const std::vector<uint64_t> weight_bytes = running_weight_bytes(analysis);
  const std::map<size_t, std::string> sections = section_starts(analysis);

  OpenValues ends = loose_ends(analysis);
  OpenValues crossing;
  for (ValueId id = 0; id < model.graph.values.size(); ++id)
    crossing.add(id, crossing_range(analysis, costs.is_recomputed, id));

  std::vector<CutSummary> cuts;
  Positions positions;
  size_t left_out = 0;
  for (const size_t position : CutPoints(analysis).inside({.begin = 0, .end = order.size()}, true)) {
    // Many branches that meet in one node would else give a list that grows with their square.
    if (std::max(ends.at(position).size(), crossing.at(position).size()) > kMostListedTensors) {
      ++left_out;
      continue;
    }

    std::vector<std::string_view> names;
    for (const ValueId id : ends.at(position)) names.push_back(model.graph.values[id].name);
    if (names.empty()) continue;

    // Places with only shape operands between them are one cut.
    const std::string cut_at = fmt::format("{}", fmt::join(names, ","));
    if (cuts.empty() || cuts.back().cut_at != cut_at) {
      positions.push_back(position);
      cuts.push_back({.cut_at = cut_at,
                      .crossing_bytes = costs.crossing_bytes[position],
                      .weight_bytes = weight_bytes[position],
                      .flops = costs.flops_before[position]});
      for (const ValueId id : crossing.at(position))
        cuts.back().crossing.push_back(
            describe_tensor(model.graph.name(id), declare_output(model, analysis.shapes, id).type()));
    }
    if (const auto section = sections.find(position); section != sections.end())
      cuts.back().before = section->second;
  }
  return {.cuts = std::move(cuts), .positions = std::move(positions), .left_out = left_out};
}

}  // namespace onnxsplit
