// A size on disk includes padding, nodes and declarations, so only laying a shard out tells it. We search on
// an estimate that is never too high, and lay out the shards that the search proposes.
#include "plan/size_limit.h"

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

class SizeSearch {
 public:
  SizeSearch(ShardBuilder& builder, const Parts& parts, const ShardSize& size_of)
      : builder_(builder), analysis_(builder.analysis()), points_(analysis_), size_of_(size_of) {
    for (const auto& part : {parts.embeddings, std::optional(parts.body), parts.head})
      if (part) ranges_.push_back(*part);
  }

  /// Empty if nothing fits.
  Positions fit(uint64_t limit) {
    limit_ = limit;
    // Whether a shard must give out a shape operand depends on the later shards. Mostly it need not.
    for (const bool gives_operands : {false, true}) {
      gives_operands_ = gives_operands;
      Positions starts;
      for (const StepRange& range : ranges_)
        if (!fit_range(range, starts)) return {};
      const std::vector<Shard> shards = builder_.build(starts);
      size_t index = 0;
      if (std::ranges::all_of(shards, [&](const Shard& shard) { return size_of_(shard, index++) <= limit; }))
        return starts;
    }
    return {};
  }

  /// The place that no cut can make lighter.
  [[nodiscard]] StepRange heaviest_piece() const {
    const size_t end = analysis_.timeline.order.size();
    Positions places = points_.inside({.begin = 0, .end = end}, true);
    places.push_back(end);
    std::vector<StepRange> pieces;
    for (size_t i = 1; i < places.size(); ++i) pieces.push_back({.begin = places[i - 1], .end = places[i]});
    return std::ranges::max(pieces, {}, [&](const StepRange& piece) {
      return analysis_.weight_bytes(analysis_.timeline.steps(piece));
    });
  }

 private:
  bool fits(const StepRange& range, size_t index) {
    return size_of_(builder_.build_alone(range, gives_operands_), index) <= limit_;
  }

  /// Between layers, and inside those that are too large for a shard of their own.
  Positions allowed_places(const StepRange& range, size_t index) {
    const Positions typed = points_.inside(range, true);
    Positions places;
    for (const StepRange& section : analysis_.timeline.sections) {
      if (section.empty() || section.begin < range.begin || section.end > range.end) continue;
      const auto first = std::ranges::lower_bound(typed, section.begin);
      const auto last = std::ranges::lower_bound(typed, section.end);
      if (first == last) continue;
      places.insert(places.end(), first, fits(section, index) ? first + 1 : last);
    }
    return places.empty() ? Positions{range.begin} : places;
  }

  [[nodiscard]] PartitionProblem estimate(const Positions& places) const {
    PartitionProblem problem = points_.problem({places.begin(), places.end() - 1}, places.back());
    for (size_t i = 0; i < problem.segments.size(); ++i)
      for (const StepId step : analysis_.timeline.steps({.begin = places[i], .end = places[i + 1]}))
        if (!analysis_.traffic.is_shape_operand[step] && analysis_.node_of(step).subgraphs.empty())
          problem.segments[i].own_bytes += analysis_.node_of(step).proto->ByteSizeLong();
    return problem;
  }

  /// Takes the longest shard that fits, from the end backwards, and so needs the fewest.
  std::vector<size_t> fewest_shards(const Positions& places, const PartitionProblem& problem,
                                    size_t first_index) {
    const std::vector<size_t> earliest = earliest_starts(problem, limit_);
    // A shard's index is in its data file's name, so we allow for as many digits as it may need.
    size_t index = first_index;
    for (size_t end = problem.segments.size(); end > 0 && earliest[end] < end; end = earliest[end]) ++index;
    std::vector<size_t> starts;
    for (size_t end = problem.segments.size(); end > 0; end = starts.back()) {
      const auto fits_from = [&](size_t start) {
        return fits({.begin = places[start], .end = places[end]},
                    std::max(index - 1, first_index + starts.size()));
      };
      const bool at_once = earliest[end] < end && fits_from(earliest[end]);
      const size_t start = at_once ? earliest[end] : first_true(earliest[end], end, fits_from);
      if (start == end) return {};
      starts.push_back(start);
    }
    std::ranges::reverse(starts);
    return starts;
  }

  /// The most even partition that cuts inside no more layers than it must.
  [[nodiscard]] std::optional<Partition> even_out(const PartitionProblem& problem, size_t count) const {
    const std::optional<Partition> loosest = cheapest_partition(problem, count, limit_);
    if (!loosest) return std::nullopt;
    const auto is_as_clean = [&](uint64_t limit) {
      const std::optional<Partition> partition = cheapest_partition(problem, count, limit);
      return partition && partition->cost.inside_layers <= loosest->cost.inside_layers;
    };
    return cheapest_partition(problem, count,
                              first_true(lightest_limit(problem, count), limit_, is_as_clean));
  }

  bool fit_range(const StepRange& range, Positions& starts) {
    Positions places = allowed_places(range, starts.size());
    places.push_back(range.end);
    const PartitionProblem problem = estimate(places);
    std::vector<size_t> chosen = fewest_shards(places, problem, starts.size());
    if (chosen.empty()) return false;
    if (const std::optional<Partition> even = even_out(problem, chosen.size())) {
      bool all_fit = true;
      for (size_t i = 0; i < chosen.size() && all_fit; ++i) {
        const size_t end = i + 1 < chosen.size() ? places[even->starts[i + 1]] : range.end;
        all_fit = fits({.begin = places[even->starts[i]], .end = end}, starts.size() + i);
      }
      if (all_fit) chosen = even->starts;
    }
    for (const size_t segment : chosen) starts.push_back(places[segment]);
    return true;
  }

  ShardBuilder& builder_;
  const ModelAnalysis& analysis_;
  CutPoints points_;
  const ShardSize& size_of_;
  std::vector<StepRange> ranges_;
  uint64_t limit_ = 0;
  bool gives_operands_ = false;
};

std::string describe_obstacle(const ModelAnalysis& analysis, const StepRange& piece) {
  Ids weights = analysis.flow.output_weights;
  for (const StepId step : analysis.timeline.steps(piece))
    std::ranges::copy(analysis.flow.steps[step].weights, std::back_inserter(weights));
  if (weights.empty()) return "the graph alone takes more";
  const Weight& heaviest = analysis.flow.weights[std::ranges::max(
      weights, {}, [&](WeightId id) { return analysis.flow.weights[id].bytes; })];
  return fmt::format("the weight '{}' takes {} bytes, beside the nodes that read it", heaviest.name,
                     heaviest.bytes);
}

}  // namespace

Positions cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of) {
  SizeSearch search(builder, parts, size_of);
  if (Positions starts = search.fit(limit); !starts.empty()) return starts;
  const ModelAnalysis& analysis = builder.analysis();
  const StepRange piece = search.heaviest_piece();
  const auto works = [&](uint64_t size) { return !search.fit(size).empty(); };
  uint64_t low = std::max(limit + 1, analysis.weight_bytes(analysis.timeline.steps(piece)));
  uint64_t high = low;
  for (uint64_t stride = 256; !works(high); stride *= 4) {
    low = high + 1;
    high += stride;
  }
  fail<PlanError>(
      "no plan keeps each shard within {} bytes: {}; the smallest limit that works is --max-size {}", limit,
      describe_obstacle(analysis, piece), first_true(low, high, works));
}

}  // namespace onnxsplit
