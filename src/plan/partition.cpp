// A part's load only grows as the part does, even with shared items. So for a given limit, two pointers find
// how far back each part can reach, and taking the longest parts shows how few will do; a binary search on
// the limit is then exact. Among the partitions within a limit, a dynamic programme finds the cheapest: the
// best place for a part to start is the minimum over a sliding window.
#include "plan/partition.h"

#include <algorithm>
#include <deque>

namespace onnxsplit {
namespace {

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

/// A way to have made some number of parts, the last of which stops at `end`.
struct State {
  uint32_t end = 0;
  uint32_t previous = 0;  ///< index among the states with one part fewer
};

}  // namespace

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

uint64_t lightest_limit(const PartitionProblem& problem, size_t parts) {
  return first_true(0, total_load(problem), [&](uint64_t limit) {
    const std::vector<size_t> starts = earliest_starts(problem, limit);
    size_t end = problem.segments.size();
    for (size_t part = 0; part < parts; ++part) end = starts[end];
    return end == 0;
  });
}

std::optional<Partition> cheapest_partition(const PartitionProblem& problem, size_t parts, uint64_t limit,
                                            uint64_t floor) {
  const size_t count = problem.segments.size();
  if (parts > count) return std::nullopt;
  const std::vector<size_t> earliest = earliest_starts(problem, limit);
  const std::vector<size_t> too_light =
      floor > 0 ? earliest_starts(problem, floor - 1) : std::vector<size_t>();
  const std::vector<uint64_t> loads = running_loads(problem);
  std::vector<size_t> least_end(parts + 1, count);  // below it, the parts that remain cannot hold the rest
  for (size_t part = parts; part-- > 0;) least_end[part] = earliest[least_end[part + 1]];

  std::vector<std::vector<State>> states = {{State()}};
  std::vector<CutCost> costs(1);
  for (size_t part = 1; part <= parts; ++part) {
    const std::vector<State>& before = states.back();
    std::vector<State> reached;
    std::vector<CutCost> reached_costs;
    std::deque<uint32_t> window;  // states that a part can start from, with rising costs
    uint32_t next = 0;
    const uint64_t even_load = loads.back() / parts * part;
    for (size_t end = std::max<size_t>(least_end[part], before.front().end + 1);
         end + parts <= count + part && earliest[end] <= before.back().end; ++end) {
      for (; next < before.size() && before[next].end < (floor > 0 ? too_light[end] : end); ++next) {
        while (!window.empty() && costs[window.back()] >= costs[next]) window.pop_back();
        window.push_back(next);
      }
      while (!window.empty() && before[window.front()].end < earliest[end]) window.pop_front();
      if (window.empty()) continue;
      reached.push_back({.end = static_cast<uint32_t>(end), .previous = window.front()});
      CutCost& cost = reached_costs.emplace_back(costs[window.front()]);
      if (end == count) continue;
      cost.inside_layers += problem.segments[end].cut_before.inside_layers;
      cost.crossing += problem.segments[end].cut_before.crossing;
      cost.unevenness += std::max(loads[end], even_load) - std::min(loads[end], even_load);
    }
    if (reached.empty()) return std::nullopt;
    states.push_back(std::move(reached));
    costs = std::move(reached_costs);
  }

  Partition partition{.starts = std::vector<size_t>(parts), .cost = costs.back()};
  State state = states.back().back();
  for (size_t part = parts; part-- > 0;) {
    state = states[part][state.previous];
    partition.starts[part] = state.end;
  }
  return partition;
}

}  // namespace onnxsplit
