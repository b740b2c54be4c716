// The search stops at the first place that does not fit. We look for the others too, so that all large
// weights are divided in one go. Sums of weights tell where to look, and only those places are laid out.
#include "plan/size_obstacles.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "base/messages.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

/// A piece and its node have longer names than the whole had.
constexpr uint64_t kBytesForNames = 128;

/// A weight is to blame if it is one part in this many of its shard, or more.
constexpr uint64_t kLeastShareToBlame = 4;

struct Reading {
  const Weight* weight = nullptr;
  StepId step = kNone;  ///< kNone for a weight that is given straight out
};

bool is_last(const ModelAnalysis& analysis, const StepRange& range) {
  return range.end == analysis.timeline.order.size();
}

uint64_t weight_bytes_in(const ModelAnalysis& analysis, const StepRange& range) {
  return analysis.weight_bytes(analysis.timeline.steps(range),
                               is_last(analysis, range) ? analysis.flow.output_weights : Ids());
}

Reading heaviest_reading(const ModelAnalysis& analysis, std::span<const StepId> steps, bool gives_outputs) {
  Reading heaviest;
  const auto consider = [&](const Ids& weights, StepId step) {
    for (const WeightId id : weights) {
      const Weight& weight = analysis.flow.weights[id];
      if (heaviest.weight == nullptr || weight.bytes > heaviest.weight->bytes)
        heaviest = {.weight = &weight, .step = step};
    }
  };

  for (const StepId step : steps) consider(analysis.flow.steps[step].weights, step);
  if (gives_outputs) consider(analysis.flow.output_weights, kNone);
  return heaviest;
}

Reading heaviest_reading(const ModelAnalysis& analysis, const StepRange& range) {
  return heaviest_reading(analysis, analysis.timeline.steps(range), is_last(analysis, range));
}

/// The ranges between neighbouring cuts whose weights take half of the limit or more; one for each weight.
std::vector<StepRange> heavy_ranges(const ModelAnalysis& analysis, const CutPoints& points, uint64_t limit) {
  const size_t end = analysis.timeline.order.size();
  Positions places = points.inside({.begin = 0, .end = end}, true);
  places.push_back(end);

  std::vector<StepRange> ranges;
  std::set<const Weight*> seen;
  for (size_t i = 1; i < places.size(); ++i) {
    const StepRange range{.begin = places[i - 1], .end = places[i]};
    if (weight_bytes_in(analysis, range) > limit / 2 &&
        seen.insert(heaviest_reading(analysis, range).weight).second)
      ranges.push_back(range);
  }
  return ranges;
}

/// A value inside the range whose unknown type rules out a cut, or kNone.
ValueId untyped_value(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& range) {
  if (points.inside(range, false).size() == points.inside(range, true).size()) return kNone;
  for (const StepId step : analysis.timeline.steps(range))
    for (const ValueId id : analysis.node_of(step).outputs)
      if (id != kNone && !analysis.flow.readers[id].empty() && !analysis.shapes.types[id].is_declarable())
        return id;
  return kNone;
}

std::string describe_untyped(const ModelAnalysis& analysis, const StepRange& range, ValueId id) {
  const Type& type = analysis.shapes.types[id];
  const std::string cause = type.blocked_by == nullptr ? "" : " after " + describe_node(*type.blocked_by);
  return fmt::format("no cut can part {}, since the {} of '{}' is unknown{} ({})",
                     count_of(range.end - range.begin, "node"), type.element == 0 ? "type" : "rank",
                     analysis.model.graph.values[id].name, cause,
                     type.rank_varies ? fmt::format("fix its sizes with {}", option("dim"))
                                      : "store its type in the model's value_info");
}

/// For a shard of `bytes`, of which `weights` are weights. The room for a piece of the heaviest takes the
/// scales and biases beside it to shrink alike.
TooSmall blame_reading(const ModelAnalysis& analysis, const Reading& reading, uint64_t weights,
                       uint64_t bytes, uint64_t limit) {
  const auto [heaviest, step] = reading;
  TooSmall cause{.obstacle = "nodes and their names take too much room", .needed = bytes};
  if (heaviest == nullptr) return cause;
  if (heaviest->bytes >= bytes / kLeastShareToBlame)
    cause.obstacle =
        fmt::format("the weight '{}' takes {} bytes, beside {}", heaviest->name, heaviest->bytes,
                    step == kNone ? "the model's outputs" : describe_node(*analysis.node_of(step).proto));

  weights = std::clamp(weights, heaviest->bytes, std::max(bytes, heaviest->bytes));
  const uint64_t all_else = std::max(bytes, weights) - weights + kBytesForNames;
  if (heaviest->bytes < kMinPayloadBytes || all_else >= limit) return cause;

  const double share = static_cast<double>(heaviest->bytes) / static_cast<double>(weights);
  const uint64_t room =
      std::min(static_cast<uint64_t>(share * static_cast<double>(limit - all_else)), heaviest->bytes - 1);
  if (room > 0) cause.to_divide.emplace(heaviest->name, room);
  return cause;
}

TooSmall blame_range(const ModelAnalysis& analysis, const CutPoints& points, const Obstacle& obstacle,
                     uint64_t limit) {
  const StepRange& range = obstacle.range;
  if (const ValueId id = untyped_value(analysis, points, range); id != kNone)
    return {.obstacle = describe_untyped(analysis, range, id)};
  return blame_reading(analysis, heaviest_reading(analysis, range), weight_bytes_in(analysis, range),
                       obstacle.bytes, limit);
}

}  // namespace

TooSmall blame_steps(const ModelAnalysis& analysis, std::span<const StepId> steps, uint64_t bytes,
                     uint64_t limit) {
  return blame_reading(analysis, heaviest_reading(analysis, steps, false), analysis.weight_bytes(steps),
                       bytes, limit);
}

TooSmall find_obstacles(const ModelAnalysis& analysis, uint64_t limit, const Obstacle& met,
                        const std::function<uint64_t(const StepRange&)>& size_of) {
  const CutPoints points(analysis);
  std::vector<Obstacle> obstacles = {met};
  for (const StepRange& range : heavy_ranges(analysis, points, limit))
    if (const uint64_t bytes = size_of(range); bytes > limit)
      obstacles.push_back({.range = range, .bytes = bytes});
  std::ranges::stable_sort(obstacles, std::greater(), &Obstacle::bytes);

  TooSmall all{.needed = obstacles.front().bytes};
  for (const Obstacle& obstacle : obstacles) {
    TooSmall cause = blame_range(analysis, points, obstacle, limit);
    if (cause.to_divide.empty()) return {.obstacle = cause.obstacle, .needed = all.needed};
    if (all.obstacle.empty()) all.obstacle = cause.obstacle;
    all.to_divide.merge(cause.to_divide);
  }
  return all;
}

}  // namespace onnxsplit
