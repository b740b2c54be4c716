// Memory says how far each device's shard can reach, and flops over speed say how long it takes; the
// partitioner does the rest. We ask it first with the layers whole, and only if nothing fits, with every
// place allowed.
#include "plan/device_search.h"

#include <algorithm>
#include <numeric>

#include "analysis/runtime_memory.h"
#include "plan/balance.h"
#include "plan/buffers.h"
#include "plan/cuts.h"
#include "plan/stage_times.h"

namespace onnxsplit {
namespace {

/// Over a link, a cut inside a layer is worth it where whole layers would take this much longer.
constexpr double kWorthACutInside = 1.1;

}  // namespace

DeviceSearch::DeviceSearch(Scenarios scenarios, const StepRange& body, size_t count,
                           std::optional<double> link)
    : analysis_(scenarios.front().analysis()),
      costs_(*scenarios.front().costs.front()),
      body_(body),
      points_(analysis_) {
  for (const Scenario& scenario : scenarios) {
    for (const auto& costs : scenario.costs) {
      memories_.push_back(
          {scenario, MemoryProfile(scenario.places.back(), list_buffers(scenario.analysis(), *costs))});
      ample_ = std::max(ample_, with_session(memories_.back().profile.total()));
    }
  }
  if (link)
    for (const uint64_t bytes : received_bytes(analysis_, costs_))
      delays_.push_back(static_cast<double>(bytes) / *link);

  const auto weight_of = [&](const StepRange& range) {
    return analysis_.weight_bytes(analysis_.timeline.steps(range));
  };
  const auto is_over_a_share = [&, weight = weight_of(body)](const StepRange& section) {
    return flops_of(section) > flops_of(body) / count || weight_of(section) > weight / count;
  };
  if (count <= analysis_.layers.list.size())
    choices_.push_back(candidates_at(places_outside_layers(analysis_, points_, body, is_over_a_share)));
  choices_.push_back(candidates_at(places_anywhere(analysis_, points_, body, count)));
}

uint64_t DeviceSearch::peak(const StepRange& range) const {
  uint64_t most = 0;
  for (const auto& [scenario, profile] : memories_) most = std::max(most, profile.peak(scenario.own(range)));
  return with_session(most);
}

void DeviceSearch::limit_weights(uint64_t bytes) {
  for (Candidates& candidates : choices_)
    candidates.within_weights = latest_ends(points_.problem(candidates.places, body_.end), bytes);
}

Positions DeviceSearch::fastest(std::span<const Device> devices) const {
  Positions best;
  for (const Candidates& candidates : choices_) {
    const std::map<uint64_t, Reach> reaches = reaches_of(candidates, devices);
    std::vector<Stage> stages;
    for (const Device& device : devices)
      stages.push_back({.speed = device.speed, .fits = &reaches.at(device.memory_bytes)});
    const std::optional<Partition> partition =
        balanced_partition(candidates.problem, stages, candidates.delays);
    if (!partition) continue;

    Positions starts = starts_of(*partition, candidates.places);
    if (delays_.empty()) return starts;
    if (best.empty() || slowest_time(best, devices) > kWorthACutInside * slowest_time(starts, devices))
      best = std::move(starts);
  }
  return best;
}

Positions DeviceSearch::evenest_memory(size_t count) const {
  for (const Candidates& candidates : choices_) {
    const uint64_t limit = first_true(0, ample_, [&](uint64_t memory) {
      const Reach reach(ends_within(candidates, memory));
      return is_possible(candidates.problem, Reaches(count, &reach));
    });
    const Reach fitting(ends_within(candidates, limit));
    if (std::optional<Partition> best = cheapest_partition(candidates.problem, Reaches(count, &fitting)))
      return starts_of(evened_out(candidates, std::move(*best), limit), candidates.places);
  }
  return {};
}

/// One heavy segment may set the limit, which then says nothing of the other shards. So we lower a ceiling
/// for those that have several segments, and then raise a floor under all. Neither is worth one more cut
/// inside a layer.
Partition DeviceSearch::evened_out(const Candidates& candidates, Partition best, uint64_t limit) const {
  const auto keeps = [&](const Reach& reach) {
    std::optional<Partition> evener =
        cheapest_partition(candidates.problem, Reaches(best.starts.size(), &reach));
    if (!evener || evener->cost.inside_layers > best.cost.inside_layers) return false;
    best = std::move(*evener);
    return true;
  };
  const auto under = [&, fitting = ends_within(candidates, limit)](uint64_t ceiling) {
    Ends ends = ends_by_memory(candidates.places, ceiling);
    for (size_t start = 0; start < ends.size(); ++start)
      ends[start] = std::min(std::max(ends[start], start + 1), fitting[start]);
    return ends;
  };

  const Ends latest =
      under(first_true(0, limit, [&](uint64_t ceiling) { return keeps(Reach(under(ceiling))); }));
  first_true(0, limit, [&](uint64_t floor) {
    Ends too_light = ends_by_memory(candidates.places, floor);
    std::partial_sum(too_light.begin(), too_light.end(), too_light.begin(), std::ranges::max);
    return !keeps(Reach(latest, std::move(too_light)));
  });
  return best;
}

std::vector<Device> DeviceSearch::enlarged(std::span<const Device> devices) const {
  const auto with = [&](uint64_t extra) {
    std::vector<Device> larger(devices.begin(), devices.end());
    for (Device& device : larger) device.memory_bytes += extra;
    return larger;
  };
  const auto is_enough = [&](uint64_t extra) {
    const std::vector<Device> larger = with(extra);
    const std::map<uint64_t, Reach> reaches = reaches_of(choices_.back(), larger);
    Reaches by_device;
    for (const Device& device : larger) by_device.push_back(&reaches.at(device.memory_bytes));
    return is_possible(choices_.back().problem, by_device);
  };
  return with(first_true(0, ample_, is_enough));
}

uint64_t DeviceSearch::flops_of(const StepRange& range) const {
  return costs_.flops_before[range.end] - costs_.flops_before[range.begin];
}

double DeviceSearch::slowest_time(const Positions& starts, std::span<const Device> devices) const {
  double slowest = 0;
  for (size_t i = 0; i < starts.size(); ++i)
    slowest = std::max(
        slowest, delays_[starts[i]] +
                     (static_cast<double>(flops_of(range_at(starts, i, body_.end))) / devices[i].speed));
  return slowest;
}

DeviceSearch::Candidates DeviceSearch::candidates_at(Positions places) const {
  Candidates candidates{.problem = points_.problem(places, body_.end)};
  candidates.problem.item_bytes.clear();
  for (size_t i = 0; i < places.size(); ++i) {
    Segment& segment = candidates.problem.segments[i];
    segment.items.clear();
    segment.own_bytes = flops_of(range_at(places, i, body_.end));
    segment.cut_before.crossing = costs_.crossing_bytes[places[i]];
    if (!delays_.empty()) candidates.delays.push_back(delays_[places[i]]);
  }
  candidates.places = std::move(places);
  return candidates;
}

Ends DeviceSearch::ends_within(const Candidates& candidates, uint64_t memory) const {
  Ends ends = ends_by_memory(candidates.places, memory);
  std::ranges::transform(candidates.within_weights, ends, ends.begin(), std::ranges::min);
  return ends;
}

Ends DeviceSearch::ends_by_memory(const Positions& places, uint64_t memory) const {
  const uint64_t room =
      first_true(0, memory, [&](uint64_t bytes) { return with_session(bytes + 1) > memory; });
  Ends ends(places.size(), places.size());
  for (const auto& [scenario, profile] : memories_)
    std::ranges::transform(ends, profile.latest_ends(scenario.own(places), scenario.own(body_).end, room),
                           ends.begin(), std::ranges::min);
  return ends;
}

std::map<uint64_t, Reach> DeviceSearch::reaches_of(const Candidates& candidates,
                                                   std::span<const Device> devices) const {
  std::map<uint64_t, Reach> reaches;
  for (const Device& device : devices)
    if (!reaches.contains(device.memory_bytes))
      reaches.try_emplace(device.memory_bytes, ends_within(candidates, device.memory_bytes));
  return reaches;
}

}  // namespace onnxsplit
