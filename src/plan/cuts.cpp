#include "plan/cuts.h"

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"

namespace onnxsplit {
namespace {

/// As numpy.array_split deals them: the first shards get one more.
Positions deal_evenly(const Positions& layers, size_t count) {
  Positions starts;
  for (size_t shard = 0; shard < count; ++shard)
    starts.push_back(layers[(shard * (layers.size() / count)) + std::min(shard, layers.size() % count)]);
  return starts;
}

Positions chosen_from(const Positions& candidates, const std::optional<Partition>& partition) {
  Positions starts;
  if (partition)
    for (const size_t segment : partition->starts) starts.push_back(candidates[segment]);
  return starts;
}

Positions balance_bytes(const CutPoints& points, const StepRange& body, size_t count) {
  const Positions layers = points.between_layers(body);
  const PartitionProblem problem = points.problem(layers, body.end);
  return chosen_from(layers, cheapest_partition(problem, count, lightest_limit(problem, count)));
}

/// The lightest plan of all would cut wherever that saves a byte, as in the middle of an attention. So we
/// allow some slack and spend it on narrow cuts, while no shard shrinks to a sliver if that can be helped.
Positions cut_where_narrow(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                           size_t count) {
  Positions places = points.inside(body, true);
  if (places.size() < count) places = points.inside(body, false);
  if (places.size() < count)
    fail<PlanError>(
        "cannot make {} shards that each compute something: the model can be cut into {} at the most; ask "
        "for fewer",
        count, places.size());
  PartitionProblem problem = points.problem(places, body.end);
  for (size_t i = 0; i < places.size(); ++i) {
    problem.segments[i].cut_before.inside_layers = 0;
    problem.segments[i].own_bytes =
        body.empty() || analysis.traffic.is_shape_operand[analysis.timeline.order[places[i]]] ? 0 : 1;
  }
  const uint64_t lightest = lightest_limit(problem, count);
  const uint64_t limit = lightest + (lightest / 4);
  for (uint64_t floor = (total_load(problem) - lightest) / count / 2;; floor /= 4)
    if (const auto partition = cheapest_partition(problem, count, limit, floor))
      return chosen_from(places, partition);
}

Positions with_parts(Positions starts, const Parts& parts) {
  starts.push_back(0);
  starts.push_back(parts.body.begin);
  if (parts.head) starts.push_back(parts.head->begin);
  sort_unique(starts);
  return starts;
}

}  // namespace

Parts separate_parts(const ModelAnalysis& analysis, const SplitOptions& options) {
  const Timeline& timeline = analysis.timeline;
  Parts parts{.body = {.begin = 0, .end = timeline.order.size()}};
  if ((options.separate_embeddings || options.separate_head) && analysis.layers.list.empty())
    fail<PlanError>(
        "no layers were found, so there are no embeddings or head to set apart; name the layers with "
        "--block, or cut with --cut-at");
  if (options.separate_embeddings) {
    if (timeline.embeddings().empty())
      fail<PlanError>("nothing runs before the first layer; drop --separate-embeddings");
    parts.embeddings = timeline.embeddings();
    parts.body.begin = timeline.embeddings().end;
  }
  if (options.separate_head) {
    if (timeline.head().empty()) fail<PlanError>("nothing runs after the last layer; drop --separate-head");
    parts.head = timeline.head();
    parts.body.end = timeline.head().begin;
  }
  return parts;
}

Positions cut_by_count(const ModelAnalysis& analysis, const Parts& parts, size_t count, Balance balance,
                       const Observer& observer) {
  if (count == 1) return with_parts({}, parts);
  const CutPoints points(analysis);
  const size_t layers = analysis.layers.list.size();
  if (count <= layers && balance == Balance::kBytes)
    return with_parts(balance_bytes(points, parts.body, count), parts);
  if (count <= layers) return with_parts(deal_evenly(points.between_layers(parts.body), count), parts);
  const Positions starts = cut_where_narrow(analysis, points, parts.body, count);
  warn(observer,
       fmt::format("{}, so the cuts fall where the least data crosses, balanced by bytes",
                   layers == 0 ? "no layers were found" : "the model has only " + count_of(layers, "layer")));
  return with_parts(starts, parts);
}

}  // namespace onnxsplit
