// Memory says how far each device's shard can reach, and flops over speed say how long it takes; the
// partitioner does the rest. We ask it first with every layer whole, and only if nothing fits, with every
// place allowed.
//
// The search sees ranges of the timeline. A real shard may hold a little more, such as an input that it takes
// just to measure it. So we build the shards that it proposes and count them. Where one is over, we take that
// much off its device and search again.
#include "plan/devices.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/messages.h"
#include "plan/balance.h"
#include "plan/buffers.h"

namespace onnxsplit {
namespace {

/// A weight is divided into pieces of its device's memory over this, which leaves room for what reads them.
constexpr uint64_t kPiecesPerDevice = 8;

/// Places where cuts may fall, and the flops of the segments between them.
struct Candidates {
  Positions places;
  PartitionProblem problem;
};

class DeviceSearch {
 public:
  DeviceSearch(Scenarios scenarios, const StepRange& body, size_t count)
      : scenarios_(scenarios),
        analysis_(scenarios.front().analysis()),
        costs_(*scenarios.front().costs),
        body_(body),
        points_(analysis_) {
    for (const Scenario& scenario : scenarios) {
      memories_.emplace_back(scenario.places.back(), list_buffers(scenario.analysis(), *scenario.costs));
      ample_ = std::max(ample_, memories_.back().total());
    }
    if (count <= analysis_.layers.list.size())
      choices_.push_back(candidates_at(places_outside_layers(
          analysis_, points_, body, [&](const StepRange& end) { return is_heavy(end, count); })));
    choices_.push_back(candidates_at(places_anywhere(analysis_, points_, body, count)));
  }

  /// No range needs more memory.
  [[nodiscard]] uint64_t ample() const { return ample_; }

  [[nodiscard]] uint64_t peak(const StepRange& range) const {
    uint64_t most = 0;
    for (size_t i = 0; i < scenarios_.size(); ++i)
      most = std::max(most, memories_[i].peak(scenarios_[i].own(range)));
    return most;
  }

  /// Empty if nothing fits.
  [[nodiscard]] Positions fastest(std::span<const Device> devices) const {
    for (const Candidates& candidates : choices_) {
      const std::map<uint64_t, Reach> reaches = reaches_of(candidates, devices);
      std::vector<Stage> stages;
      for (const Device& device : devices)
        stages.push_back({.speed = device.speed, .fits = &reaches.at(device.memory_bytes)});
      if (const auto partition = balanced_partition(candidates.problem, stages))
        return starts_of(*partition, candidates.places);
    }
    return {};
  }

  /// The devices, each with the least memory added that lets a plan fit.
  [[nodiscard]] std::vector<Device> enlarged(std::span<const Device> devices, bool keeps_layers) const {
    const Candidates& candidates = keeps_layers ? choices_.front() : choices_.back();
    const auto with = [&](uint64_t extra) {
      std::vector<Device> larger(devices.begin(), devices.end());
      for (Device& device : larger) device.memory_bytes += extra;
      return larger;
    };
    const auto is_enough = [&](uint64_t extra) {
      const std::vector<Device> larger = with(extra);
      const std::map<uint64_t, Reach> reaches = reaches_of(candidates, larger);
      Reaches by_device;
      for (const Device& device : larger) by_device.push_back(&reaches.at(device.memory_bytes));
      return is_possible(candidates.problem, by_device);
    };
    return with(first_true(0, ample_, is_enough));
  }

 private:
  [[nodiscard]] uint64_t flops_of(const StepRange& range) const {
    return costs_.flops_before[range.end] - costs_.flops_before[range.begin];
  }

  /// Whether it is more than one shard's share of the flops or of the weights.
  [[nodiscard]] bool is_heavy(const StepRange& range, size_t count) const {
    const auto weight_of = [&](const StepRange& part) {
      return analysis_.weight_bytes(analysis_.timeline.steps(part));
    };
    return flops_of(range) > flops_of(body_) / count || weight_of(range) > weight_of(body_) / count;
  }

  [[nodiscard]] Candidates candidates_at(Positions places) const {
    PartitionProblem problem = points_.problem(places, body_.end);
    problem.item_bytes.clear();
    for (size_t i = 0; i < places.size(); ++i) {
      Segment& segment = problem.segments[i];
      segment.items.clear();
      segment.own_bytes = flops_of(range_at(places, i, body_.end));
      segment.cut_before.crossing = costs_.crossing_bytes[places[i]];
    }
    return {.places = std::move(places), .problem = std::move(problem)};
  }

  /// By size of memory.
  [[nodiscard]] std::map<uint64_t, Reach> reaches_of(const Candidates& candidates,
                                                     std::span<const Device> devices) const {
    std::map<uint64_t, Reach> reaches;
    for (const Device& device : devices)
      if (!reaches.contains(device.memory_bytes))
        reaches.try_emplace(device.memory_bytes, ends_within(candidates.places, device.memory_bytes));
    return reaches;
  }

  [[nodiscard]] Ends ends_within(const Positions& places, uint64_t limit) const {
    Ends ends(places.size(), places.size());
    for (size_t i = 0; i < scenarios_.size(); ++i) {
      const Ends own =
          memories_[i].latest_ends(scenarios_[i].own(places), scenarios_[i].own(body_).end, limit);
      std::ranges::transform(ends, own, ends.begin(), std::ranges::min);
    }
    return ends;
  }

  Scenarios scenarios_;
  const ModelAnalysis& analysis_;  // of the first, as are the costs
  const WorkloadCosts& costs_;
  StepRange body_;
  CutPoints points_;
  std::vector<MemoryProfile> memories_;  // by scenario
  uint64_t ample_ = 0;
  std::vector<Candidates> choices_;  // the preferred first
};

/// The largest thing in a shard's memory at its peak.
struct LargestItem {
  std::string what;
  uint64_t bytes = 0;
  std::string weight;  ///< its name, if it is a weight
};

LargestItem largest_item(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Shard& shard,
                         const Peak& peak) {
  const Graph& graph = analysis.model.graph;
  LargestItem largest{.what = "nothing"};
  const auto weigh_tensor = [&](ValueId id) {
    if (id != kNone && costs.graph.bytes[id] > largest.bytes)
      largest = {.what = fmt::format("the tensor '{}'", graph.values[id].name),
                 .bytes = costs.graph.bytes[id]};
  };
  weigh_tensor(peak.largest);
  std::ranges::for_each(shard.inputs, weigh_tensor);

  if (peak.node != kNone && costs.graph.scratch[peak.node] > largest.bytes)
    largest = {.what = "the working memory of " + describe_node(*graph.nodes[peak.node].proto),
               .bytes = costs.graph.scratch[peak.node]};

  for (const StepId step : shard.steps)
    for (const WeightId id : analysis.flow.steps[step].weights)
      if (const Weight& weight = analysis.flow.weights[id]; weight.bytes > largest.bytes)
        largest = {.what = fmt::format("the weight '{}'", weight.name),
                   .bytes = weight.bytes,
                   .weight = std::string(weight.name)};
  return largest;
}

/// A plan, with the shards that it really gives.
class Proposal {
 public:
  Proposal(Scenarios scenarios, const std::vector<Device>& devices, const Positions& starts)
      : scenarios_(scenarios), devices_(devices), built_(starts.size()) {
    for (size_t i = 0; i < scenarios.size(); ++i) {
      std::vector<Shard> shards = scenarios[i].builder.build(scenarios[i].own(starts));
      for (size_t index = 0; index < shards.size(); ++index) {
        const ShardCost cost = cost_of_shard(scenarios[i].analysis(), *scenarios[i].costs, shards[index]);
        if (cost.peak_bytes() > built_[index].cost.peak_bytes())
          built_[index] = {.scenario = i, .shard = std::move(shards[index]), .cost = cost};
      }
    }
    for (size_t index = 0; index < built_.size(); ++index)
      if (excess(index) > excess(worst_)) worst_ = index;
  }

  /// By how much a shard is over its device's memory, or 0.
  [[nodiscard]] uint64_t excess(size_t index) const {
    const uint64_t peak = built_[index].cost.peak_bytes();
    return peak - std::min(peak, devices_[index].memory_bytes);
  }
  [[nodiscard]] bool fits() const { return excess(worst_) == 0; }

  [[nodiscard]] TooSmall refusal() const {
    const auto& [scenario, shard, cost] = built_[worst_];
    const WorkloadCosts& costs = *scenarios_[scenario].costs;
    const LargestItem item = largest_item(scenarios_[scenario].analysis(), costs, shard, cost.live);
    const DimSizes& sizes = costs.workload.sizes;
    const std::string message = fmt::format(
        "no plan fits these devices{}: in the nearest, shard {} needs {}, which is {} ({} bytes) more than "
        "its device "
        "has. Its weights take {}, its inputs {} and what it computes {}; the largest part is {}, with {}. "
        "Give more "
        "memory or more devices{}",
        sizes.empty() ? "" : " at " + describe_sizes(sizes), worst_, describe_size(cost.peak_bytes()),
        describe_size(excess(worst_)), excess(worst_), describe_size(cost.weight_bytes),
        describe_size(cost.input_bytes), describe_size(cost.live.bytes), item.what, describe_size(item.bytes),
        sizes.empty() ? "" : fmt::format(", or a smaller {}", option("workload")));

    TooSmall refusal{.obstacle = message, .has_advice = true, .scenario = scenario};
    const uint64_t room = devices_[worst_].memory_bytes / kPiecesPerDevice;
    const bool is_the_cause = !item.weight.empty() && item.bytes > std::max(room, excess(worst_));
    if (is_the_cause && room > 0 && has_room_for_weights(scenarios_[scenario].analysis()))
      refusal.to_divide = {{item.weight, room}};
    return refusal;
  }

 private:
  /// A shard in the scenario in which it needs the most.
  struct Built {
    size_t scenario = 0;
    Shard shard;
    ShardCost cost;
  };

  [[nodiscard]] bool has_room_for_weights(const ModelAnalysis& analysis) const {
    uint64_t left = analysis.weight_bytes(analysis.timeline.order);
    for (const Device& device : devices_) left -= std::min(left, device.memory_bytes);
    return left == 0;
  }

  Scenarios scenarios_;
  const std::vector<Device>& devices_;
  std::vector<Built> built_;
  size_t worst_ = 0;
};

}  // namespace

OrTooSmall<Positions> cut_for_devices(Scenarios scenarios, const Parts& parts,
                                      const std::vector<Device>& devices) {
  const size_t first = parts.embeddings ? 1 : 0;
  const size_t apart = first + (parts.head ? 1 : 0);
  if (devices.size() <= apart)
    fail<UsageError>("{} and {} take a device each, which leaves none for the layers; list {} or more",
                     option("separate-embeddings"), option("separate-head"), count_of(apart + 1, "device"));
  std::vector<Device> usable(devices.begin() + static_cast<ptrdiff_t>(first),
                             devices.end() - (parts.head ? 1 : 0));
  const DeviceSearch search(scenarios, parts.body, usable.size());

  for (Positions starts = search.fastest(usable); !starts.empty(); starts = search.fastest(usable)) {
    const Proposal proposal(scenarios, devices, with_parts(starts, parts));
    if (proposal.fits()) return with_parts(starts, parts);

    bool has_shrunk = false;
    for (size_t i = 0; i < usable.size(); ++i) {
      const uint64_t excess = proposal.excess(first + i);
      if (excess == 0) continue;
      const uint64_t foreseen = search.peak(range_at(starts, i, parts.body.end));
      const uint64_t room = foreseen - std::min(foreseen, excess);
      has_shrunk |= room < usable[i].memory_bytes;
      usable[i].memory_bytes = room;
    }
    if (!has_shrunk) return proposal.refusal();
  }

  const Positions starts = with_parts(search.fastest(search.enlarged(usable, false)), parts);
  if (const Proposal nearest(scenarios, devices, starts); !nearest.fits()) return nearest.refusal();
  return starts;
}

Positions cut_by_cost(Scenarios scenarios, const Parts& parts, size_t count, Balance balance) {
  const DeviceSearch search(scenarios, parts.body, count);
  const std::vector<Device> devices = balance == Balance::kMemory
                                          ? search.enlarged(std::vector<Device>(count), true)
                                          : std::vector<Device>(count, {.memory_bytes = search.ample()});
  return with_parts(search.fastest(devices), parts);
}

}  // namespace onnxsplit
