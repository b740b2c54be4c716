#include "plan/balance.h"

#include <algorithm>
#include <limits>
#include <random>

#include "support/models.h"

namespace onnxsplit::test {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// The time of the slowest stage, or kNever if one of them does not fit.
double slowest_stage(const PartitionProblem& problem, const std::vector<Stage>& stages,
                     std::vector<size_t> starts) {
  starts.push_back(problem.segments.size());
  double slowest = 0;
  for (size_t part = 0; part < stages.size(); ++part) {
    if (starts[part] >= starts[part + 1] || starts[part + 1] > stages[part].fits->latest[starts[part]])
      return kNever;
    double load = 0;
    for (size_t i = starts[part]; i < starts[part + 1]; ++i)
      load += static_cast<double>(problem.segments[i].own_bytes);
    slowest = std::max(slowest, load / stages[part].speed);
  }
  return slowest;
}

double fastest_of_all(const PartitionProblem& problem, const std::vector<Stage>& stages) {
  double best = kNever;
  for (unsigned cuts = 1; cuts < 1U << problem.segments.size(); cuts += 2) {
    std::vector<size_t> starts;
    for (size_t i = 0; i < problem.segments.size(); ++i)
      if (((cuts >> i) & 1U) != 0) starts.push_back(i);
    if (starts.size() == stages.size()) best = std::min(best, slowest_stage(problem, stages, starts));
  }
  return best;
}

TEST(Balance, EqualsABruteForceSearchOnUnequalStages) {
  std::mt19937 random(5);
  const auto pick = [&](size_t count) { return static_cast<size_t>(random() % count); };
  int fitting = 0;
  for (int round = 0; round < 400; ++round) {
    const size_t count = 1 + pick(12);
    PartitionProblem problem{.segments = std::vector<Segment>(count)};
    for (Segment& segment : problem.segments) segment.own_bytes = pick(9);

    // Reaches that rise and fall, and that sometimes hold nothing.
    std::vector<Reach> reaches;
    for (int kind = 0; kind < 2; ++kind) {
      Ends ends(count);
      for (size_t start = 0; start < count; ++start) ends[start] = std::min(count, start + pick(8));
      reaches.emplace_back(ends);
    }
    std::vector<Stage> stages(1 + pick(count));
    for (Stage& stage : stages)
      stage = {.speed = 0.3 * static_cast<double>(1 + pick(4)), .fits = &reaches[pick(2)]};

    const double best = fastest_of_all(problem, stages);
    const std::optional<Partition> found = balanced_partition(problem, stages);
    ASSERT_DOUBLE_EQ(found ? slowest_stage(problem, stages, found->starts) : kNever, best) << round;
    fitting += found ? 1 : 0;
  }
  EXPECT_GT(fitting, 100);
  EXPECT_LT(fitting, 380);
}

TEST(Balance, DealsTheRestEvenlyBesideAHeavySegmentHoweverManyThePartsAre) {
  for (const size_t parts : {3, 40}) {
    PartitionProblem problem{.segments = std::vector<Segment>(parts * 4, {.own_bytes = 10})};
    problem.segments[1].cut_before.crossing = problem.segments[2].cut_before.crossing = 0;
    for (size_t i = 3; i < problem.segments.size(); ++i) problem.segments[i].cut_before.crossing = 5;
    problem.segments.push_back({.own_bytes = 100'000});

    const std::vector<size_t> starts =
        balanced_partition(problem, std::vector<Stage>(parts + 1)).value_or(Partition()).starts;
    ASSERT_THAT(starts, SizeIs(parts + 1));
    for (size_t part = 0; part <= parts; ++part) EXPECT_EQ(starts[part], part * 4);
  }
}

}  // namespace
}  // namespace onnxsplit::test
