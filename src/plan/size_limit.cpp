// A size on disk includes padding, nodes and declarations, so only laying a shard out tells it. We search on
// sums that are never too high, and lay out only the shards that the search proposes.
#include "plan/size_limit.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

#include "plan/size_obstacles.h"

namespace onnxsplit {
namespace {

/// The first segment of each shard.
using Segments = std::vector<size_t>;

enum class Shares : uint8_t { kAny, kEven };

class SizeSearch {
 public:
  SizeSearch(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of)
      : builder_(builder),
        analysis_(builder.analysis()),
        points_(analysis_),
        limit_(limit),
        size_of_(size_of) {
    for (const auto& part : {parts.embeddings, std::optional(parts.body), parts.head})
      if (part) ranges_.push_back(*part);
  }

  Positions fit(Shares shares) {
    // Whether a shard must give out a shape operand depends on the later shards. Mostly it need not.
    for (const bool gives_operands : {false, true}) {
      gives_operands_ = gives_operands;
      Positions starts;
      const auto fit_next = [&](const StepRange& range) { return fit_range(range, shares, starts); };
      if (!std::ranges::all_of(ranges_, fit_next)) break;
      if (fit_together(starts)) return starts;
      if (gives_operands && shares == Shares::kEven) return fit(Shares::kAny);
    }
    fail_at_obstacles(analysis_, points_, limit_, obstacle_,
                      [&](const StepRange& range) { return size_alone(range, 0); });
  }

 private:
  uint64_t size_alone(const StepRange& range, size_t index) {
    return size_of_(builder_.build_alone(range, gives_operands_), index);
  }

  bool fits(const StepRange& range, size_t index) {
    const bool may_fit = analysis_.weight_bytes(analysis_.timeline.steps(range)) <= limit_;
    return may_fit && size_alone(range, index) <= limit_;
  }

  bool fit_together(const Positions& starts) {
    const std::vector<Shard> shards = builder_.build(starts);
    for (size_t index = 0; index < shards.size(); ++index) {
      const size_t end = index + 1 < starts.size() ? starts[index + 1] : analysis_.timeline.order.size();
      obstacle_ = {.range = {.begin = starts[index], .end = end}, .bytes = size_of_(shards[index], index)};
      if (obstacle_.bytes > limit_) return false;
    }
    return true;
  }

  /// Appends the start of each shard of the range. False if there is an obstacle.
  bool fit_range(const StepRange& range, Shares shares, Positions& starts) {
    const size_t first_index = starts.size();
    const Positions typed = points_.inside(range, true);

    // A limit that is far too small shows at once.
    const StepRange heaviest = heaviest_between(typed, range.end);
    if (!fits(heaviest, first_index)) return give_up_at(heaviest, first_index);

    Positions places = allowed_places(range, typed, first_index);
    places.push_back(range.end);
    const PartitionProblem problem = estimate(places);
    Segments chosen = fewest_shards(places, problem, first_index);
    if (chosen.empty()) return false;

    if (shares == Shares::kEven) {
      const std::optional<Partition> even = even_out(problem, chosen.size());
      if (even && all_fit(places, even->starts, first_index)) chosen = even->starts;
    }
    for (const size_t segment : chosen) starts.push_back(places[segment]);
    return true;
  }

  /// The steps between two neighbouring cuts that have the most weights.
  [[nodiscard]] StepRange heaviest_between(const Positions& cuts, size_t end) const {
    std::vector<StepRange> ranges(cuts.size());
    for (size_t i = 0; i < cuts.size(); ++i)
      ranges[i] = {.begin = cuts[i], .end = i + 1 < cuts.size() ? cuts[i + 1] : end};
    return std::ranges::max(ranges, {}, [&](const StepRange& range) {
      return analysis_.weight_bytes(analysis_.timeline.steps(range));
    });
  }

  bool give_up_at(const StepRange& range, size_t index) {
    obstacle_ = {.range = range, .bytes = size_alone(range, index)};
    return false;
  }

  /// The first cut in each section of the range, and then its end. `typed` has all the cuts.
  [[nodiscard]] Positions section_starts(const StepRange& range, const Positions& typed) const {
    Positions starts = {range.begin};
    for (const StepRange& section : analysis_.timeline.sections) {
      const auto first = std::ranges::lower_bound(typed, section.begin);
      if (first != typed.end() && *first > starts.back()) starts.push_back(*first);
    }
    starts.push_back(range.end);
    return starts;
  }

  /// Between layers, and inside those that are too large for a shard of their own. Layers that fit together
  /// also fit apart, so we try ever more at once: what they all copy is then laid out only a few times.
  Positions allowed_places(const StepRange& range, const Positions& typed, size_t index) {
    const Positions starts = section_starts(range, typed);
    const size_t sections = starts.size() - 1;

    Positions places;
    for (size_t next = 0, count = 1; next < sections;) {
      count = std::min(count, sections - next);
      const StepRange together{.begin = starts[next], .end = starts[next + count]};
      if (fits(together, index)) {
        std::ranges::copy(std::span(starts).subspan(next, count), std::back_inserter(places));
        next += count;
        count *= 2;
      } else if (count > 1) {
        count /= 2;
      } else {
        places.insert(places.end(), std::ranges::lower_bound(typed, together.begin),
                      std::ranges::lower_bound(typed, together.end));
        ++next;
      }
    }
    return places.empty() ? Positions{range.begin} : places;
  }

  [[nodiscard]] PartitionProblem estimate(const Positions& places) const {
    PartitionProblem problem = points_.problem({places.begin(), places.end() - 1}, places.back());
    for (size_t i = 0; i < problem.segments.size(); ++i) {
      for (const StepId step : analysis_.timeline.steps({.begin = places[i], .end = places[i + 1]})) {
        const Node& node = analysis_.node_of(step);
        const bool is_kept_as_it_is = !analysis_.traffic.is_shape_operand[step] && node.subgraphs.empty();
        if (is_kept_as_it_is) problem.segments[i].own_bytes += node.proto->ByteSizeLong();
      }
    }
    return problem;
  }

  /// Takes the longest shard that fits, from the end backwards, and so needs the fewest. Empty if there is an
  /// obstacle.
  Segments fewest_shards(const Positions& places, const PartitionProblem& problem, size_t first_index) {
    const std::vector<size_t> earliest = earliest_starts(problem, limit_);
    const size_t segments = problem.segments.size();

    // A shard's index is in its data file's name, so we allow for as many digits as it may need.
    size_t least_count = 0;
    for (size_t end = segments; end > 0 && earliest[end] < end; end = earliest[end]) ++least_count;

    Segments starts;
    for (size_t end = segments; end > 0; end = starts.back()) {
      const size_t index = first_index + std::max(least_count, starts.size() + 1) - 1;
      const auto fits_from = [&](size_t start) {
        return fits({.begin = places[start], .end = places[end]}, index);
      };
      const bool sums_were_right = earliest[end] < end && fits_from(earliest[end]);
      const size_t start = sums_were_right ? earliest[end] : first_true(earliest[end], end, fits_from);

      if (start == end) {
        give_up_at({.begin = places[end - 1], .end = places[end]}, index);
        return {};
      }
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
    const uint64_t tightest = first_true(lightest_limit(problem, count), limit_, is_as_clean);
    return cheapest_partition(problem, count, tightest);
  }

  bool all_fit(const Positions& places, const Segments& starts, size_t first_index) {
    for (size_t i = 0; i < starts.size(); ++i) {
      const size_t end = i + 1 < starts.size() ? places[starts[i + 1]] : places.back();
      if (!fits({.begin = places[starts[i]], .end = end}, first_index + i)) return false;
    }
    return true;
  }

  ShardBuilder& builder_;
  const ModelAnalysis& analysis_;
  CutPoints points_;
  uint64_t limit_;
  const ShardSize& size_of_;
  std::vector<StepRange> ranges_;
  bool gives_operands_ = false;
  Obstacle obstacle_;
};

}  // namespace

Positions cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of) {
  return SizeSearch(builder, parts, limit, size_of).fit(Shares::kEven);
}

void require_fit(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of) {
  SizeSearch(builder, parts, limit, size_of).fit(Shares::kAny);
}

}  // namespace onnxsplit
