#include "offload/alternation.h"

#include <random>

#include "support/models.h"

namespace onnxsplit::test {
namespace {

struct Score {
  uint64_t host_flops = 0;
  uint64_t crossing = 0;
  size_t shards = 0;
  auto operator<=>(const Score&) const = default;
};

/// Nothing if the plan breaks a rule.
std::optional<Score> score_of(const OffloadProblem& problem, const Alternation& plan) {
  Score score{.shards = plan.on_device.size()};
  std::vector<uint64_t> flops(score.shards);
  for (size_t task = 0; task < problem.tasks.size(); ++task) {
    const bool is_on_device = plan.on_device[plan.shard_of[task]];
    if (is_on_device && !problem.tasks[task].fits_device) return std::nullopt;
    (is_on_device ? flops[plan.shard_of[task]] : score.host_flops) += problem.tasks[task].flops;
  }
  for (uint32_t shard = 0; shard < score.shards; ++shard)
    if (plan.on_device[shard] ? flops[shard] == 0 : std::ranges::count(plan.shard_of, shard) == 0)
      return std::nullopt;

  for (const OffloadProblem::Link& link : problem.links) {
    uint32_t last = 0;
    for (const uint32_t reader : link.readers) {
      if (plan.shard_of[reader] < plan.shard_of[link.maker]) return std::nullopt;
      last = std::max(last, plan.shard_of[reader]);
    }
    score.crossing += link.bytes * (last - plan.shard_of[link.maker]);
  }
  return score;
}

/// Tries each way to deal the tasks from `task` on, in which none is before what it reads.
void try_all(const OffloadProblem& problem, Alternation& plan, size_t task, Score& best) {
  if (task == problem.tasks.size()) {
    best = std::min(best, score_of(problem, plan).value_or(best));
    return;
  }
  uint32_t first = 0;
  for (const OffloadProblem::Link& link : problem.links)
    if (std::ranges::count(link.readers, task) > 0) first = std::max(first, plan.shard_of[link.maker]);
  for (plan.shard_of[task] = first; plan.shard_of[task] < plan.on_device.size(); ++plan.shard_of[task])
    if (problem.tasks[task].fits_device || !plan.on_device[plan.shard_of[task]])
      try_all(problem, plan, task + 1, best);
}

Score best_by_force(const OffloadProblem& problem, size_t most_shards) {
  Score best{.host_flops = UINT64_MAX};
  for (size_t count = 1; count <= most_shards; ++count) {
    for (const bool starts_on_device : {false, true}) {
      Alternation plan{.shard_of = std::vector<uint32_t>(problem.tasks.size())};
      for (size_t shard = 0; shard < count; ++shard)
        plan.on_device.push_back((shard % 2 == 0) == starts_on_device);
      try_all(problem, plan, 0, best);
    }
  }
  return best;
}

OffloadProblem random_problem(std::mt19937& random) {
  OffloadProblem problem;
  const uint32_t count = 1 + (random() % 8);
  for (uint32_t task = 0; task < count; ++task) {
    problem.tasks.push_back({.flops = random() % 3 == 0 ? 0 : random() % 9, .fits_device = random() % 5 < 3});
    OffloadProblem::Link link{.maker = task, .bytes = random() % 20};
    for (uint32_t reader = task + 1; reader < count; ++reader)
      if (random() % (reader - task + 1) == 0 || (reader == task + 1 && random() % 2 == 0))
        link.readers.push_back(reader);
    if (!link.readers.empty()) problem.links.push_back(link);
  }
  return problem;
}

TEST(Alternation, IsAsGoodAsBruteForce) {
  std::mt19937 random(7);
  size_t with_many_shards = 0;
  for (int round = 0; round < 300; ++round) {
    const OffloadProblem problem = random_problem(random);
    SCOPED_TRACE(round);
    for (size_t most = 1; most <= 4; ++most) {
      const Score found = score_of(problem, alternate(problem, most)).value();
      const Score best = best_by_force(problem, most);
      EXPECT_EQ(std::tie(found.host_flops, found.crossing), std::tie(best.host_flops, best.crossing)) << most;
      EXPECT_LE(found.shards, most);
    }

    uint64_t left_to_host = 0;
    for (const OffloadProblem::Task& task : problem.tasks) left_to_host += task.fits_device ? 0 : task.flops;
    const Score all = score_of(problem, alternate(problem, std::nullopt)).value();
    EXPECT_EQ(all.host_flops, left_to_host);
    EXPECT_TRUE(all == best_by_force(problem, all.shards));
    EXPECT_GT(best_by_force(problem, all.shards - 1).host_flops, left_to_host);
    with_many_shards += all.shards > 3 ? 1 : 0;
  }
  EXPECT_GT(with_many_shards, 20);
}

TEST(Alternation, KeepsAnActivationOnTheDeviceOnATie) {
  const OffloadProblem problem{
      .tasks = {{.flops = 9}, {}, {.fits_device = false}},
      .links = {{.maker = 0, .readers = {1}, .bytes = 4}, {.maker = 1, .readers = {2}, .bytes = 4}}};
  EXPECT_THAT(alternate(problem, std::nullopt).shard_of, ElementsAre(0, 0, 1));
}

}  // namespace
}  // namespace onnxsplit::test
