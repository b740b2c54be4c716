// Two binary searches on a time. The first finds the least time in which every stage can be done. But where
// one heavy segment sets that time, it says nothing about the other stages, and one of them could take nearly
// all the rest. So the second finds the most time for which every stage can be kept busy.
#include "plan/balance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

namespace onnxsplit {
namespace {

/// The second search stops this near to its goal, which leaves some room for narrow cuts.
constexpr double kEvenEnough = 1.03;

/// The load that a stage gets through in some time.
uint64_t load_in(double time, const Stage& stage) {
  constexpr double kMaxLoad = 0x1p63;
  return static_cast<uint64_t>(std::min(time * stage.speed, kMaxLoad));
}

/// As `latest_ends`, for a problem with no items and a time that each start has used a part of.
Ends ends_after_delays(const PartitionProblem& problem, const std::vector<double>& delays, double time,
                       const Stage& stage) {
  std::vector<uint64_t> before = {0};
  for (const Segment& segment : problem.segments) before.push_back(before.back() + segment.own_bytes);

  Ends ends(delays.size());
  for (size_t start = 0; start < ends.size(); ++start)
    ends[start] = time < delays[start] ? start
                                       : std::ranges::upper_bound(
                                             before, before[start] + load_in(time - delays[start], stage)) -
                                             before.begin() - 1;
  return ends;
}

/// The reach of each stage, if it is to be busy for a time between `least` and `most`.
class StageReaches {
 public:
  StageReaches(const PartitionProblem& problem, const std::vector<Stage>& stages,
               const std::vector<double>& delays, double least, double most) {
    for (const Stage& stage : stages) {
      const std::pair kind(stage.speed, stage.fits);
      if (!kinds_.contains(kind)) {
        Ends latest = delays.empty() ? latest_ends(problem, load_in(most, stage))
                                     : ends_after_delays(problem, delays, most, stage);
        if (stage.fits != nullptr)
          std::ranges::transform(latest, stage.fits->latest, latest.begin(), std::ranges::min);
        const uint64_t floor = load_in(least, stage);
        kinds_.try_emplace(kind, std::move(latest), floor > 0 ? latest_ends(problem, floor - 1) : Ends());
      }
      reaches_.push_back(&kinds_.at(kind));
    }
  }

  [[nodiscard]] const Reaches& by_stage() const { return reaches_; }

 private:
  std::map<std::pair<double, const Reach*>, Reach> kinds_;
  Reaches reaches_;
};

/// If nothing fits, a time that would be enough for the slowest stage to do it all.
double least_time(const PartitionProblem& problem, const std::vector<Stage>& stages,
                  const std::vector<double>& delays) {
  const double slowest = std::ranges::min(stages, {}, &Stage::speed).speed;
  const double ample = 2 * ((static_cast<double>(total_load(problem)) / slowest) +
                            (delays.empty() ? 0 : std::ranges::max(delays)));

  // Doubles of 0 or more are ordered as their bits are.
  const uint64_t bits = first_true(0, std::bit_cast<uint64_t>(ample), [&](uint64_t time) {
    return is_possible(problem,
                       StageReaches(problem, stages, delays, 0, std::bit_cast<double>(time)).by_stage());
  });
  return std::bit_cast<double>(bits);
}

}  // namespace

std::optional<Partition> balanced_partition(const PartitionProblem& problem, const std::vector<Stage>& stages,
                                            const std::vector<double>& delays) {
  const double time = least_time(problem, stages, delays);
  const auto busy_for = [&](double least) {
    return cheapest_partition(problem, StageReaches(problem, stages, delays, least, time).by_stage());
  };
  std::optional<Partition> best = busy_for(0);
  if (!best || !delays.empty()) return best;

  // Evenness is not worth one more cut inside a layer.
  double reached = 1 / std::ranges::max(stages, {}, &Stage::speed).speed;
  for (double missed = time; missed > reached * kEvenEnough;) {
    const double middle = std::sqrt(reached * missed);
    std::optional<Partition> evener = busy_for(middle);
    if (evener && evener->cost.inside_layers <= best->cost.inside_layers) {
      best = std::move(evener);
      reached = middle;
    } else {
      missed = middle;
    }
  }
  return best;
}

}  // namespace onnxsplit
