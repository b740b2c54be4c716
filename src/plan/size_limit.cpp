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
      : builder_(builder), survey_(builder.survey()), points_(survey_), size_of_(size_of) {
    for (const auto& part : {parts.embeddings, std::optional(parts.body), parts.head})
      if (part) stretches_.push_back(*part);
  }

  /// Empty if nothing fits.
  Positions fit(uint64_t limit) {
    limit_ = limit;
    // Whether a shard must give out a shape operand depends on the later shards. Mostly it need not.
    for (const bool gives_operands : {false, true}) {
      gives_operands_ = gives_operands;
      Positions starts;
      for (const Stretch& stretch : stretches_)
        if (!fit_stretch(stretch, starts)) return {};
      const std::vector<Shard> shards = builder_.build(starts);
      size_t index = 0;
      if (std::ranges::all_of(shards, [&](const Shard& shard) { return size_of_(shard, index++) <= limit; }))
        return starts;
    }
    return {};
  }

  /// The place that no cut can make lighter.
  [[nodiscard]] Stretch heaviest_piece() const {
    const size_t end = survey_.timeline.order.size();
    Positions places = points_.inside({.begin = 0, .end = end}, true);
    places.push_back(end);
    std::vector<Stretch> pieces;
    for (size_t i = 1; i < places.size(); ++i) pieces.push_back({.begin = places[i - 1], .end = places[i]});
    return std::ranges::max(pieces, {}, [&](const Stretch& piece) {
      return survey_.weight_bytes(survey_.timeline.steps(piece));
    });
  }

 private:
  bool fits(const Stretch& stretch, size_t index) {
    return size_of_(builder_.build_alone(stretch, gives_operands_), index) <= limit_;
  }

  /// Between layers, and inside those that are too large for a shard of their own.
  Positions allowed_places(const Stretch& stretch, size_t index) {
    const Positions typed = points_.inside(stretch, true);
    Positions places;
    for (const Stretch& section : survey_.timeline.sections) {
      if (section.empty() || section.begin < stretch.begin || section.end > stretch.end) continue;
      const auto first = std::ranges::lower_bound(typed, section.begin);
      const auto last = std::ranges::lower_bound(typed, section.end);
      if (first == last) continue;
      places.insert(places.end(), first, fits(section, index) ? first + 1 : last);
    }
    return places.empty() ? Positions{stretch.begin} : places;
  }

  [[nodiscard]] Row estimate(const Positions& places) const {
    Row row = points_.row({places.begin(), places.end() - 1}, places.back());
    for (size_t i = 0; i < row.segments.size(); ++i)
      for (const StepId step : survey_.timeline.steps({.begin = places[i], .end = places[i + 1]}))
        if (!survey_.traffic.is_shape_operand[step] && survey_.node_of(step).subgraphs.empty())
          row.segments[i].own_bytes += survey_.node_of(step).proto->ByteSizeLong();
    return row;
  }

  /// Takes the longest shard that fits, from the end backwards, and so needs the fewest.
  std::vector<size_t> fewest_shards(const Positions& places, const Row& row, size_t first_index) {
    const std::vector<size_t> earliest = earliest_starts(row, limit_);
    // A shard's index is in its data file's name, so we allow for as many digits as it may need.
    size_t index = first_index;
    for (size_t end = row.segments.size(); end > 0 && earliest[end] < end; end = earliest[end]) ++index;
    std::vector<size_t> starts;
    for (size_t end = row.segments.size(); end > 0; end = starts.back()) {
      const auto fits_from = [&](size_t start) {
        return fits({.begin = places[start], .end = places[end]},
                    std::max(index - 1, first_index + starts.size()));
      };
      const bool at_once = earliest[end] < end && fits_from(earliest[end]);
      const size_t start = at_once ? earliest[end] : least_that(earliest[end], end, fits_from);
      if (start == end) return {};
      starts.push_back(start);
    }
    std::ranges::reverse(starts);
    return starts;
  }

  /// The most even partition that cuts inside no more layers than it must.
  [[nodiscard]] std::optional<Partition> even_out(const Row& row, size_t count) const {
    const std::optional<Partition> loosest = cheapest_partition(row, count, limit_);
    if (!loosest) return std::nullopt;
    const auto is_as_clean = [&](uint64_t limit) {
      const std::optional<Partition> partition = cheapest_partition(row, count, limit);
      return partition && partition->cost.inside_layers <= loosest->cost.inside_layers;
    };
    return cheapest_partition(row, count, least_that(lightest_limit(row, count), limit_, is_as_clean));
  }

  bool fit_stretch(const Stretch& stretch, Positions& starts) {
    Positions places = allowed_places(stretch, starts.size());
    places.push_back(stretch.end);
    const Row row = estimate(places);
    std::vector<size_t> chosen = fewest_shards(places, row, starts.size());
    if (chosen.empty()) return false;
    if (const std::optional<Partition> even = even_out(row, chosen.size())) {
      bool all_fit = true;
      for (size_t i = 0; i < chosen.size() && all_fit; ++i) {
        const size_t end = i + 1 < chosen.size() ? places[even->starts[i + 1]] : stretch.end;
        all_fit = fits({.begin = places[even->starts[i]], .end = end}, starts.size() + i);
      }
      if (all_fit) chosen = even->starts;
    }
    for (const size_t segment : chosen) starts.push_back(places[segment]);
    return true;
  }

  ShardBuilder& builder_;
  const Survey& survey_;
  CutPoints points_;
  const ShardSize& size_of_;
  std::vector<Stretch> stretches_;
  uint64_t limit_ = 0;
  bool gives_operands_ = false;
};

std::string describe_obstacle(const Survey& survey, const Stretch& piece) {
  Ids weights = survey.flow.output_weights;
  for (const StepId step : survey.timeline.steps(piece))
    std::ranges::copy(survey.flow.steps[step].weights, std::back_inserter(weights));
  if (weights.empty()) return "the graph alone takes more";
  const Weight& heaviest =
      survey.flow
          .weights[std::ranges::max(weights, {}, [&](WeightId id) { return survey.flow.weights[id].bytes; })];
  return fmt::format("the weight '{}' takes {} bytes, beside the nodes that read it", heaviest.name,
                     heaviest.bytes);
}

}  // namespace

Positions cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of) {
  SizeSearch search(builder, parts, size_of);
  if (Positions starts = search.fit(limit); !starts.empty()) return starts;
  const Survey& survey = builder.survey();
  const Stretch piece = search.heaviest_piece();
  const auto works = [&](uint64_t size) { return !search.fit(size).empty(); };
  uint64_t low = std::max(limit + 1, survey.weight_bytes(survey.timeline.steps(piece)));
  uint64_t high = low;
  for (uint64_t stride = 256; !works(high); stride *= 4) {
    low = high + 1;
    high += stride;
  }
  fail<PlanError>(
      "no plan keeps each shard within {} bytes: {}; the smallest limit that works is --max-size {}", limit,
      describe_obstacle(survey, piece), least_that(low, high, works));
}

}  // namespace onnxsplit
