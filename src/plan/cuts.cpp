#include "plan/cuts.h"

#include <algorithm>

#include "analysis/branches.h"
#include "base/messages.h"
#include "base/sorted.h"
#include "plan/balance.h"

namespace onnxsplit {
namespace {

// With no layers to go by, the heaviest shard may exceed the lightest possible by one part in this many. That
// is enough to get out of an attention, or out of a residual block of a CNN.
constexpr uint64_t kSlackDivisor = 4;
// No shard should then weigh less than an even share over this. If that cannot be, we ask for ever less.
constexpr uint64_t kSliverDivisor = 2;
constexpr uint64_t kFloorBackOff = 4;

/// As numpy.array_split deals them: the first shards get one more.
Positions deal_evenly(const Positions& layers, size_t count) {
  Positions starts;
  for (size_t shard = 0; shard < count; ++shard)
    starts.push_back(layers[(shard * (layers.size() / count)) + std::min(shard, layers.size() % count)]);
  return starts;
}

/// Where balancing bytes may cut. None of these places parts off a mere bias or a final norm, which would
/// spend a shard to save a few bytes.
Positions places_for_bytes(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                           size_t count) {
  if (count > analysis.layers.list.size()) {
    Positions places = points.between_matrices(body);
    places.insert(places.begin(), body.begin);
    return places.size() >= count ? places : places_anywhere(analysis, points, body, count);
  }

  const Timeline& timeline = analysis.timeline;
  const uint64_t share = analysis.weight_bytes(timeline.steps(body)) / count;
  Positions places = places_outside_layers(analysis, points, body, [&](const StepRange& end) {
    return analysis.weight_bytes(timeline.steps(end)) > share;
  });

  const auto has_matrix = [&](const StepRange& end) {
    return std::ranges::any_of(timeline.steps(end),
                               [&](StepId step) { return analysis.flow.steps[step].reads_matrix; });
  };
  const auto keep_attached = [&](size_t border) {
    if (border != body.begin) std::erase(places, border);
  };
  if (!has_matrix(timeline.embeddings())) keep_attached(timeline.embeddings().end);
  if (!has_matrix(timeline.head())) keep_attached(timeline.head().begin);
  return places;
}

Positions balance_bytes(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                        size_t count) {
  const Positions places = places_for_bytes(analysis, points, body, count);
  const std::optional<Partition> partition =
      balanced_partition(points.problem(places, body.end), std::vector<Stage>(count));
  return partition ? starts_of(*partition, places) : Positions();
}

/// The lightest plan of all would cut wherever that saves a byte, as in the middle of an attention. So we
/// allow some slack and spend it on narrow cuts, while no shard shrinks to a sliver if that can be helped.
Positions cut_where_narrow(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                           size_t count) {
  const Positions places = places_anywhere(analysis, points, body, count);
  PartitionProblem problem = points.problem(places, body.end);
  for (size_t i = 0; i < places.size(); ++i) {
    const bool does_work = !analysis.traffic.is_shape_operand[analysis.timeline.order[places[i]]];
    problem.segments[i].own_bytes = does_work ? 1 : 0;
    problem.segments[i].cut_before.inside_layers = 0;
  }

  const uint64_t lightest = lightest_limit(problem, count);
  const uint64_t limit = lightest + (lightest / kSlackDivisor);
  const uint64_t share_of_rest = (total_load(problem) - lightest) / count;
  for (uint64_t floor = share_of_rest / kSliverDivisor;; floor /= kFloorBackOff)
    if (const auto partition = cheapest_partition(problem, count, limit, floor))
      return starts_of(*partition, places);
}

}  // namespace

Parts separate_parts(const ModelAnalysis& analysis, const SplitOptions& options) {
  const Timeline& timeline = analysis.timeline;
  Parts parts{.body = {.begin = 0, .end = timeline.order.size()}};
  if ((options.separate_embeddings || options.separate_head) && analysis.layers.list.empty())
    fail<PlanError>(
        "no layers were found, so there are no embeddings or head to set apart; name the layers with {}, or "
        "cut with {}",
        option("block"), option("cut-at"));

  if (options.separate_embeddings) {
    if (timeline.embeddings().empty())
      fail<PlanError>("nothing runs before the first layer; drop {}", option("separate-embeddings"));
    parts.embeddings = timeline.embeddings();
    parts.body.begin = timeline.embeddings().end;
  }

  if (options.separate_head) {
    if (timeline.head().empty())
      fail<PlanError>("nothing runs after the last layer; drop {}", option("separate-head"));
    parts.head = timeline.head();
    parts.body.end = timeline.head().begin;
  }
  return parts;
}

Positions with_parts(Positions starts, const Parts& parts) {
  starts.push_back(0);
  starts.push_back(parts.body.begin);
  if (parts.head) starts.push_back(parts.head->begin);
  sort_unique(starts);
  return starts;
}

Positions places_outside_layers(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                                const std::function<bool(const StepRange&)>& is_heavy) {
  const Timeline& timeline = analysis.timeline;
  const Positions typed = points.inside(body, true);
  Positions places = points.between_layers(body);
  for (const size_t border : {timeline.embeddings().end, timeline.head().begin})
    if (std::ranges::binary_search(typed, border)) places.push_back(border);

  const std::vector<bool> is_branch = find_heavy_branches(analysis);
  for (const StepRange& section : timeline.sections) {
    if (section.begin < body.begin || section.end > body.end) continue;
    const bool has_branch =
        std::ranges::any_of(timeline.steps(section), [&](StepId step) { return is_branch[step]; });
    if (has_branch || is_heavy(section))
      std::ranges::copy(points.between_matrices(section), std::back_inserter(places));
  }
  sort_unique(places);
  return places;
}

Positions places_anywhere(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                          size_t count) {
  Positions places = points.inside(body, true);
  if (places.size() < count) places = points.inside(body, false);
  if (places.size() >= count) return places;

  const auto steps = analysis.timeline.steps(body);
  const auto closed = std::ranges::find_if(steps, [&](StepId step) {
    const Node& node = analysis.node_of(step);
    return node.callee != kNone || !node.subgraphs.empty();
  });
  const std::string cause =
      closed == steps.end()
          ? ""
          : fmt::format(", as no cut falls inside a subgraph or a function, such as that of {}",
                        describe_node(*analysis.node_of(*closed).proto));
  fail<PlanError>(
      "cannot make {} shards that each compute something: the model can be cut into {} at the most{}; ask "
      "for fewer",
      count, places.size(), cause);
}

Positions cut_by_count(const ModelAnalysis& analysis, const Parts& parts, size_t count, Balance balance,
                       const Observer& observer) {
  if (count == 1) return with_parts({}, parts);
  const CutPoints points(analysis);
  const size_t layers = analysis.layers.list.size();

  Positions starts;
  if (balance == Balance::kBytes)
    starts = balance_bytes(analysis, points, parts.body, count);
  else if (count <= layers)
    starts = deal_evenly(points.between_layers(parts.body), count);
  else
    starts = cut_where_narrow(analysis, points, parts.body, count);

  if (count > layers)
    warn(observer, fmt::format("{}, so the cuts fall where the least data crosses, balanced by bytes",
                               layers == 0 ? "no layers were found"
                                           : "the model has only " + count_of(layers, "layer")));
  return with_parts(starts, parts);
}

}  // namespace onnxsplit
