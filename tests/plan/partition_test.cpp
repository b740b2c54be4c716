#include <bit>
#include <random>
#include <set>

#include "plan/partition.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

/// The heaviest part and all that crosses, for the parts that start at these segments.
std::pair<uint64_t, uint64_t> score(const PartitionProblem& problem, std::vector<size_t> starts) {
  std::pair<uint64_t, uint64_t> total;
  starts.push_back(problem.segments.size());
  for (size_t part = 0; part + 1 < starts.size(); ++part) {
    std::set<uint32_t> items;
    for (size_t i = starts[part]; i < starts[part + 1]; ++i)
      items.insert(problem.segments[i].items.begin(), problem.segments[i].items.end());
    uint64_t load = 0;
    for (const uint32_t item : items) load += problem.item_bytes[item];
    total.first = std::max(total.first, load);
    if (part > 0) total.second += problem.segments[starts[part]].cut_before.crossing;
  }
  return total;
}

std::pair<uint64_t, uint64_t> brute_force(const PartitionProblem& problem, size_t parts) {
  std::pair<uint64_t, uint64_t> best(UINT64_MAX, 0);
  for (unsigned cuts = 1; cuts < 1U << problem.segments.size(); cuts += 2) {
    std::vector<size_t> starts;
    for (size_t i = 0; i < problem.segments.size(); ++i)
      if (((cuts >> i) & 1U) != 0) starts.push_back(i);
    if (starts.size() == parts) best = std::min(best, score(problem, starts));
  }
  return best;
}

TEST(Partition, EqualsABruteForceSearch) {
  std::mt19937 random(11);
  const auto pick = [&](uint32_t count) { return static_cast<uint32_t>(random() % count); };
  for (int round = 0; round < 300; ++round) {
    PartitionProblem problem{.segments = std::vector<Segment>(1 + pick(8)),
                             .item_bytes = std::vector<uint64_t>(10)};
    for (uint64_t& bytes : problem.item_bytes) bytes = pick(6);
    for (Segment& segment : problem.segments)
      segment = {.items = {pick(10), pick(10)}, .cut_before = {.crossing = pick(4)}};
    const size_t parts = 1 + pick(problem.segments.size());
    const std::vector<size_t> starts =
        cheapest_partition(problem, parts, lightest_limit(problem, parts)).value_or(Partition()).starts;
    ASSERT_THAT(starts, SizeIs(parts));
    ASSERT_EQ(score(problem, starts), brute_force(problem, parts)) << round;
  }
}

}  // namespace
}  // namespace onnxsplit::test
