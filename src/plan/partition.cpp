// A part's load only grows as the part does, even with shared items. So for a given limit, two pointers find
// how far each part can reach, and taking the longest parts shows how few will do; a binary search on the
// limit is then exact.
//
// Among the partitions within reach, a dynamic programme finds the cheapest. From the last part backwards, it
// notes for each start the best end: a minimum over a range of the next part's starts.
//
// That table would hold parts x segments entries where the limit leaves much room. So we lay a guide of even
// cuts, and let each cut move only a few parts away from it. If no partition lies in that corridor, we widen
// it: the corridor can cost a cheaper cut far away, but never a partition that exists.
#include "plan/partition.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace onnxsplit {
namespace {

/// How many parts a cut may move from its guide. With no more parts than this, it may move anywhere.
constexpr size_t kCorridorParts = 8;

/// The load of a window of segments.
class Window {
 public:
  explicit Window(const PartitionProblem& problem) : problem_(problem), uses_(problem.item_bytes.size()) {}

  void add(size_t segment) {
    load_ += problem_.segments[segment].own_bytes;
    for (const uint32_t item : problem_.segments[segment].items)
      if (uses_[item]++ == 0) load_ += problem_.item_bytes[item];
  }

  void remove(size_t segment) {
    load_ -= problem_.segments[segment].own_bytes;
    for (const uint32_t item : problem_.segments[segment].items)
      if (--uses_[item] == 0) load_ -= problem_.item_bytes[item];
  }

  [[nodiscard]] uint64_t load() const { return load_; }

 private:
  const PartitionProblem& problem_;
  std::vector<uint32_t> uses_;
  uint64_t load_ = 0;
};

/// By end: the load of all that comes before, with a byte for each segment so that weightless ones count.
std::vector<uint64_t> running_loads(const PartitionProblem& problem) {
  Window window(problem);
  std::vector<uint64_t> loads = {0};
  for (size_t segment = 0; segment < problem.segments.size(); ++segment) {
    window.add(segment);
    loads.push_back(window.load() + segment + 1);
  }
  return loads;
}

/// Running loads in which a segment that fills a part by itself counts as just one part's worth.
std::vector<uint64_t> levelled(const std::vector<uint64_t>& loads, size_t parts) {
  std::vector<uint64_t> each(loads.size());
  std::adjacent_difference(loads.begin(), loads.end(), each.begin());
  const uint64_t level = first_true(1, loads.back(), [&](uint64_t cap) {
    uint64_t total = 0;
    for (const uint64_t load : each) total += std::min(load, cap);
    return total / parts < cap;
  });

  for (uint64_t& load : each) load = std::min(load, level);
  std::partial_sum(each.begin(), each.end(), each.begin());
  return each;
}

/// The segments at which a part may start, both ends included.
struct Band {
  size_t first = 0;
  size_t last = 0;
};

/// For each part, and for the end of the last. Outside its band, the parts before or after it would not
/// reach. Empty if that leaves some part no start.
std::vector<Band> bands_within(size_t count, const Reaches& reaches) {
  const size_t parts = reaches.size();
  if (parts > count) return {};
  std::vector<Band> bands(parts + 1);

  bands.back().first = count;
  for (size_t part = parts; part-- > 0;) {
    const Ends& furthest = reaches[part]->furthest;
    const size_t reaches_next = std::ranges::lower_bound(furthest, bands[part + 1].first) - furthest.begin();
    bands[part].first = std::max(reaches_next, part);
  }
  for (size_t part = 0; part < parts; ++part) {
    const size_t leaves_one_each = count - (parts - part - 1);
    bands[part + 1].last = std::min(reaches[part]->furthest[bands[part].last], leaves_one_each);
  }

  if (std::ranges::any_of(bands, [](const Band& band) { return band.first > band.last; })) return {};
  return bands;
}

/// Starts as near to even ones as the bands and the reaches allow.
std::vector<size_t> lay_guide(const std::vector<uint64_t>& loads, const std::vector<Band>& bands,
                              const Reaches& reaches) {
  const size_t parts = reaches.size();
  const std::vector<uint64_t> level = levelled(loads, parts);
  const double share = static_cast<double>(level.back()) / static_cast<double>(parts);

  std::vector<size_t> guide = {0};
  for (size_t part = 1; part <= parts; ++part) {
    const auto even_load = static_cast<uint64_t>(share * static_cast<double>(part));
    const size_t even = std::ranges::lower_bound(level, even_load) - level.begin();
    const size_t reached = std::min({even, reaches[part - 1]->furthest[guide.back()], bands[part].last});
    guide.push_back(std::max({reached, bands[part].first, guide.back() + 1}));
  }
  return guide;
}

std::vector<Band> corridor(std::vector<Band> bands, const std::vector<size_t>& guide, size_t width) {
  for (size_t part = 0; part < bands.size(); ++part) {
    if (part > width) bands[part].first = std::max(bands[part].first, guide[part - width]);
    if (part + width < guide.size()) bands[part].last = std::min(bands[part].last, guide[part + width]);
  }
  return bands;
}

/// The cheapest way to deal all that follows a start.
struct Rest {
  size_t start = 0;
  CutCost cost;
};

/// The cheapest of the rests that start in a range. They are added from the latest start to the earliest.
class CheapestRest {
 public:
  void add(const Rest& rest) {
    while (!rests_.empty() && rests_.back().cost > rest.cost) rests_.pop_back();
    rests_.push_back(rest);
  }

  /// Null if none starts that early.
  [[nodiscard]] const Rest* up_to(size_t latest) const {
    const auto found = std::ranges::lower_bound(rests_, latest, std::greater(), &Rest::start);
    return found == rests_.end() ? nullptr : &*found;
  }

 private:
  std::vector<Rest> rests_;  // with falling starts and rising costs
};

std::optional<Partition> cheapest_in_bands(const PartitionProblem& problem,
                                           const std::vector<uint64_t>& loads, const std::vector<Band>& bands,
                                           const Reaches& reaches) {
  const size_t parts = reaches.size();
  std::vector<std::vector<uint32_t>> best_ends(parts);  // by part, and by start within its band
  std::vector<Rest> later = {{.start = problem.segments.size()}};

  for (size_t part = parts; part-- > 0;) {
    const Reach& reach = *reaches[part];
    const Band& band = bands[part];
    const uint64_t even_load = loads.back() / parts * part;
    best_ends[part].resize(band.last + 1 - band.first);

    std::vector<Rest> rests;
    CheapestRest cheapest;
    auto next = later.begin();
    for (size_t start = band.last + 1; start-- > band.first;) {
      const size_t too_early = reach.too_light.empty() ? start : reach.too_light[start];
      for (; next != later.end() && next->start > too_early; ++next) cheapest.add(*next);
      const Rest* best = cheapest.up_to(reach.latest[start]);
      if (best == nullptr) continue;

      best_ends[part][start - band.first] = static_cast<uint32_t>(best->start);
      CutCost& cost = rests.emplace_back(start, best->cost).cost;
      if (part == 0) continue;
      cost.inside_layers += problem.segments[start].cut_before.inside_layers;
      cost.crossing += problem.segments[start].cut_before.crossing;
      cost.unevenness += std::max(loads[start], even_load) - std::min(loads[start], even_load);
    }
    if (rests.empty()) return std::nullopt;
    later = std::move(rests);
  }

  Partition partition{.starts = {0}, .cost = later.front().cost};
  for (size_t part = 0; part + 1 < parts; ++part)
    partition.starts.push_back(best_ends[part][partition.starts.back() - bands[part].first]);
  return partition;
}

}  // namespace

Reach::Reach(Ends latest_by_start, Ends too_light_by_start)
    : latest(std::move(latest_by_start)), too_light(std::move(too_light_by_start)), furthest(latest.size()) {
  std::partial_sum(latest.begin(), latest.end(), furthest.begin(), std::ranges::max);
}

uint64_t total_load(const PartitionProblem& problem) {
  return running_loads(problem).back() - problem.segments.size();
}

std::vector<size_t> earliest_starts(const PartitionProblem& problem, uint64_t limit) {
  Window window(problem);
  std::vector<size_t> starts = {0};
  size_t start = 0;
  for (size_t segment = 0; segment < problem.segments.size(); ++segment) {
    window.add(segment);
    while (window.load() > limit) window.remove(start++);
    starts.push_back(start);
  }
  return starts;
}

Ends latest_ends(const PartitionProblem& problem, uint64_t limit) {
  const std::vector<size_t> earliest = earliest_starts(problem, limit);
  Ends ends(problem.segments.size());
  for (size_t start = 0, end = 0; start < ends.size(); ++start) {
    while (end < ends.size() && earliest[end + 1] <= start) ++end;
    ends[start] = end;
  }
  return ends;
}

uint64_t lightest_limit(const PartitionProblem& problem, size_t parts) {
  return first_true(0, total_load(problem), [&](uint64_t limit) {
    const std::vector<size_t> starts = earliest_starts(problem, limit);
    size_t end = problem.segments.size();
    for (size_t part = 0; part < parts; ++part) end = starts[end];
    return end == 0;
  });
}

bool is_possible(const PartitionProblem& problem, const Reaches& reaches) {
  const std::vector<Band> bands = bands_within(problem.segments.size(), reaches);
  if (bands.empty()) return false;

  // Mostly the longest parts show it. They may not where parts are unequal, or an earlier start reaches
  // further.
  bool longest_do = true;
  for (size_t part = 0; part < reaches.size() && longest_do; ++part) {
    const size_t start = bands[part].last;
    const size_t end = bands[part + 1].last;
    longest_do = reaches[part]->too_light.empty() && start < end && end <= reaches[part]->latest[start];
  }
  return longest_do || cheapest_partition(problem, reaches).has_value();
}

std::optional<Partition> cheapest_partition(const PartitionProblem& problem, const Reaches& reaches) {
  const std::vector<Band> bands = bands_within(problem.segments.size(), reaches);
  if (bands.empty()) return std::nullopt;
  const std::vector<uint64_t> loads = running_loads(problem);
  const std::vector<size_t> guide = lay_guide(loads, bands, reaches);

  // A floor is only a wish for even parts, and those lie near the guide.
  const bool has_floor =
      std::ranges::any_of(reaches, [](const Reach* reach) { return !reach->too_light.empty(); });
  for (size_t width = kCorridorParts;; width *= 4) {
    std::optional<Partition> found =
        cheapest_in_bands(problem, loads, corridor(bands, guide, width), reaches);
    if (found || has_floor || width >= reaches.size()) return found;
  }
}

std::optional<Partition> cheapest_partition(const PartitionProblem& problem, size_t parts, uint64_t limit,
                                            uint64_t floor) {
  const Reach reach(latest_ends(problem, limit), floor > 0 ? latest_ends(problem, floor - 1) : Ends());
  return cheapest_partition(problem, Reaches(parts, &reach));
}

}  // namespace onnxsplit
