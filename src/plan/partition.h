#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace onnxsplit {

/// What a cut costs, most important first.
struct CutCost {
  uint64_t inside_layers = 0;
  uint64_t crossing = 0;
  uint64_t unevenness = 0;
  auto operator<=>(const CutCost&) const = default;
};

/// What lies between two places where a cut may fall.
struct Segment {
  std::vector<uint32_t> items;  ///< a part pays for an item once, however many of its segments use it
  uint64_t own_bytes = 0;
  CutCost cut_before;
};

/// Segments in a row, to be dealt into contiguous parts.
struct PartitionProblem {
  std::vector<Segment> segments;
  std::vector<uint64_t> item_bytes;
};

struct Partition {
  std::vector<size_t> starts;  ///< the first segment of each part
  CutCost cost;
};

/// By the segment at which a part starts: a segment before which it may stop.
using Ends = std::vector<size_t>;

/// Where a part may stop: after `too_light`, if that is given, and no later than `latest`.
struct Reach {
  /// `too_light` may not fall from one start to the next, but `latest` may.
  explicit Reach(Ends latest_by_start, Ends too_light_by_start = {});

  Ends latest;
  Ends too_light;
  Ends furthest;  ///< the latest end from this start or an earlier one
};

/// One for each part. Parts that are alike share theirs.
using Reaches = std::vector<const Reach*>;

/// The bytes of one part that holds all the segments.
uint64_t total_load(const PartitionProblem& problem);

/// By end: the first segment at which a part that stops before that end can start and stay within `limit`.
std::vector<size_t> earliest_starts(const PartitionProblem& problem, uint64_t limit);

/// The last end at which a part stays within `limit`. That is its start, if not even one segment does.
Ends latest_ends(const PartitionProblem& problem, uint64_t limit);

/// The least that the heaviest of `parts` parts can weigh.
uint64_t lightest_limit(const PartitionProblem& problem, size_t parts);

/// Whether the segments can be dealt so that each part has some, and stops within its reach.
bool is_possible(const PartitionProblem& problem, const Reaches& reaches);

/// The cheapest cuts for such parts. Of more than a few parts, each cut stays near an even one.
std::optional<Partition> cheapest_partition(const PartitionProblem& problem, const Reaches& reaches);

/// The cheapest cuts that give exactly `parts` parts, each of `floor` to `limit` bytes.
std::optional<Partition> cheapest_partition(const PartitionProblem& problem, size_t parts, uint64_t limit,
                                            uint64_t floor = 0);

/// The least value in [low, high] for which `holds`, which it must at `high`.
uint64_t first_true(uint64_t low, uint64_t high, const auto& holds) {
  while (low < high) {
    const uint64_t middle = low + ((high - low) / 2);
    if (holds(middle))
      high = middle;
    else
      low = middle + 1;
  }
  return high;
}

}  // namespace onnxsplit
