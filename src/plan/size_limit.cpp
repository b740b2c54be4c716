// A size on disk includes padding, nodes and declarations, so only laying a shard out tells it. We search on
// sums that are never too high, and lay out only the shards that the search proposes.
#include "plan/size_limit.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

#include "plan/node_bytes.h"
#include "plan/size_obstacles.h"

namespace onnxsplit {
namespace {

/// The first segment of each shard.
using Segments = std::vector<size_t>;

enum class Shares : uint8_t { kAny, kEven };

/// One try of the search.
struct Pass {
  bool is_by_sums = false;
  /// Whether a shard must give out a shape operand depends on the later shards. Mostly it need not.
  bool gives_operands = false;
  bool is_for_any_shares = false;  ///< as even ones did not fit
};

constexpr auto kPasses = std::to_array<Pass>({{.is_by_sums = true},
                                              {},
                                              {.gives_operands = true},
                                              {.is_for_any_shares = true},
                                              {.gives_operands = true, .is_for_any_shares = true}});

/// Trying a limit lays each constant node out a few times, unless all shards copy a long chain of them.
size_t allowed_layouts(const ModelAnalysis& analysis) {
  constexpr size_t kMaxLayoutsOfANode = 12;
  constexpr size_t kFreeLayouts = 20'000;
  const size_t steps = analysis.flow.steps.size();
  return kFreeLayouts + steps + (kMaxLayoutsOfANode * (analysis.model.graph.nodes.size() - steps));
}

class SizeSearch {
 public:
  SizeSearch(Scenarios scenarios, const Parts& parts, uint64_t limit, size_t allowed_layouts = SIZE_MAX)
      : scenarios_(scenarios),
        analysis_(scenarios.front().analysis()),
        points_(analysis_),
        limit_(limit),
        layouts_left_(allowed_layouts) {
    for (const auto& part : {parts.embeddings, std::optional(parts.body), parts.head})
      if (part) ranges_.push_back(*part);
  }

  OrTooSmall<Positions> fit(Shares shares, bool trusts_sums) {
    for (const Pass& pass : kPasses) {
      if ((pass.is_by_sums && !trusts_sums) || (pass.is_for_any_shares && shares == Shares::kAny)) continue;
      pass_ = pass;
      Positions starts;
      const Shares wanted = pass.is_for_any_shares ? Shares::kAny : shares;
      const auto fit_next = [&](const StepRange& range) { return fit_range(range, wanted, starts); };
      const bool fit_alone = std::ranges::all_of(ranges_, fit_next);
      if (fit_alone && (pass.is_by_sums || fit_together(starts))) return starts;
      if (!fit_alone && !pass.is_by_sums) break;
    }

    Scenario& scenario = scenarios_[obstacle_.scenario];
    TooSmall too_small = find_obstacles(scenario.analysis(), limit_, obstacle_, [&](const StepRange& range) {
      return size_alone(scenario, range, 0);
    });
    too_small.scenario = obstacle_.scenario;
    return layouts_left_ == 0 ? TooSmall{.has_given_up = true} : too_small;
  }

 private:
  uint64_t measure(const Scenario& scenario, const Shard& shard, size_t index) {
    layouts_left_ -=
        std::min(layouts_left_, shard.nodes.size() - std::min(shard.nodes.size(), shard.steps.size()));
    return layouts_left_ == 0 ? UINT64_MAX : scenario.measure(shard, index);
  }

  uint64_t size_alone(Scenario& scenario, const StepRange& range, size_t index) {
    if (layouts_left_ == 0) return UINT64_MAX;
    return measure(scenario, scenario.builder.build_alone(range, pass_.gives_operands), index);
  }

  /// The variant in which a range makes the largest shard.
  Obstacle largest_alone(const StepRange& range, size_t index) {
    Obstacle largest;
    for (size_t i = 0; i < scenarios_.size(); ++i) {
      const StepRange own = scenarios_[i].own(range);
      if (const uint64_t bytes = size_alone(scenarios_[i], own, index); bytes > largest.bytes)
        largest = {.range = own, .bytes = bytes, .scenario = i};
    }
    return largest;
  }

  [[nodiscard]] uint64_t most_weight_bytes(const StepRange& range) const {
    uint64_t most = 0;
    for (const Scenario& scenario : scenarios_) {
      const ModelAnalysis& analysis = scenario.analysis();
      most = std::max(most, analysis.weight_bytes(analysis.timeline.steps(scenario.own(range))));
    }
    return most;
  }

  bool fits(const StepRange& range, size_t index) {
    return most_weight_bytes(range) <= limit_ &&
           (pass_.is_by_sums || largest_alone(range, index).bytes <= limit_);
  }

  bool fit_together(const Positions& starts) {
    for (size_t i = 0; i < scenarios_.size(); ++i) {
      const Positions own = scenarios_[i].own(starts);
      const std::vector<Shard> shards = scenarios_[i].builder.build(own);
      for (size_t index = 0; index < shards.size(); ++index) {
        obstacle_ = {.range = range_at(own, index, scenarios_[i].places.back()),
                     .bytes = measure(scenarios_[i], shards[index], index),
                     .scenario = i};
        if (obstacle_.bytes > limit_) return false;
      }
    }
    return true;
  }

  /// Appends the start of each shard of the range. False if there is an obstacle.
  bool fit_range(const StepRange& range, Shares shares, Positions& starts) {
    const size_t first_index = starts.size();
    const Positions typed = points_.inside(range, true);

    // A limit that is far too small shows at once. Sums would miss the constants that each shard copies.
    obstacle_ = largest_alone(heaviest_between(typed, range.end), first_index);
    if (obstacle_.bytes > limit_) return false;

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
    for (size_t i = 0; i < cuts.size(); ++i) ranges[i] = range_at(cuts, i, end);
    return std::ranges::max(ranges, {}, [&](const StepRange& range) { return most_weight_bytes(range); });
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
    const std::vector<uint64_t> bytes = least_node_bytes(analysis_, places);
    for (size_t i = 0; i < bytes.size(); ++i) problem.segments[i].own_bytes = bytes[i];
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
        obstacle_ = largest_alone({.begin = places[end - 1], .end = places[end]}, index);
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

  Scenarios scenarios_;
  const ModelAnalysis& analysis_;  // of the first
  CutPoints points_;
  uint64_t limit_;
  size_t layouts_left_;
  std::vector<StepRange> ranges_;
  Pass pass_;
  Obstacle obstacle_;
};

}  // namespace

OrTooSmall<Positions> cut_by_size(Scenarios scenarios, const Parts& parts, uint64_t limit, bool trusts_sums) {
  return SizeSearch(scenarios, parts, limit).fit(Shares::kEven, trusts_sums);
}

std::optional<TooSmall> try_size(Scenarios scenarios, const Parts& parts, uint64_t limit) {
  const size_t allowed = scenarios.size() * allowed_layouts(scenarios.front().analysis());
  auto outcome = SizeSearch(scenarios, parts, limit, allowed).fit(Shares::kAny, false);
  if (auto* too_small = std::get_if<TooSmall>(&outcome)) return std::move(*too_small);
  return std::nullopt;
}

}  // namespace onnxsplit
