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
  DeviceSearch(const ModelAnalysis& analysis, const WorkloadCosts& costs, const StepRange& body, size_t count)
      : analysis_(analysis),
        costs_(costs),
        body_(body),
        points_(analysis),
        memory_(analysis.timeline.order.size(), list_buffers(analysis, costs)) {
    if (count <= analysis.layers.list.size())
      choices_.push_back(candidates_at(places_outside_layers(
          analysis, points_, body, [&](const StepRange& end) { return is_heavy(end, count); })));
    choices_.push_back(candidates_at(places_anywhere(analysis_, points_, body, count)));
  }

  [[nodiscard]] const MemoryProfile& memory() const { return memory_; }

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
    return with(first_true(0, memory_.total(), is_enough));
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
      segment.own_bytes =
          flops_of({.begin = places[i], .end = i + 1 < places.size() ? places[i + 1] : body_.end});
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
        reaches.try_emplace(device.memory_bytes,
                            memory_.latest_ends(candidates.places, body_.end, device.memory_bytes));
    return reaches;
  }

  const ModelAnalysis& analysis_;
  const WorkloadCosts& costs_;
  StepRange body_;
  CutPoints points_;
  MemoryProfile memory_;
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
  Proposal(ShardBuilder& builder, const WorkloadCosts& costs, const std::vector<Device>& devices,
           Positions starts)
      : analysis_(builder.analysis()),
        costs_(costs),
        devices_(devices),
        starts_(std::move(starts)),
        shards_(builder.build(starts_)) {
    for (const Shard& shard : shards_) shard_costs_.push_back(cost_of_shard(analysis_, costs, shard));
    for (size_t index = 0; index < shards_.size(); ++index)
      if (excess(index) > excess(worst_)) worst_ = index;
  }

  [[nodiscard]] const Positions& starts() const { return starts_; }
  [[nodiscard]] StepRange range(size_t index) const {
    return {.begin = starts_[index],
            .end = index + 1 < starts_.size() ? starts_[index + 1] : analysis_.timeline.order.size()};
  }
  /// By how much a shard is over its device's memory, or 0.
  [[nodiscard]] uint64_t excess(size_t index) const {
    const uint64_t peak = shard_costs_[index].peak_bytes();
    return peak - std::min(peak, devices_[index].memory_bytes);
  }
  [[nodiscard]] bool fits() const { return excess(worst_) == 0; }

  [[nodiscard]] TooSmall refusal() const {
    const ShardCost& cost = shard_costs_[worst_];
    const uint64_t memory = devices_[worst_].memory_bytes;
    const LargestItem item = largest_item(analysis_, costs_, shards_[worst_], cost.live);
    const DimSizes& sizes = costs_.workload.sizes;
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

    const uint64_t room = memory / kPiecesPerDevice;
    const bool is_the_cause = !item.weight.empty() && item.bytes > std::max(room, excess(worst_));
    if (is_the_cause && room > 0 && has_room_for_weights())
      return {.obstacle = message, .to_divide = {{item.weight, room}}};
    return {.obstacle = message};
  }

 private:
  [[nodiscard]] bool has_room_for_weights() const {
    uint64_t left = analysis_.weight_bytes(analysis_.timeline.order);
    for (const Device& device : devices_) left -= std::min(left, device.memory_bytes);
    return left == 0;
  }

  const ModelAnalysis& analysis_;
  const WorkloadCosts& costs_;
  const std::vector<Device>& devices_;
  Positions starts_;
  std::vector<Shard> shards_;
  std::vector<ShardCost> shard_costs_;
  size_t worst_ = 0;
};

}  // namespace

OrTooSmall<Positions> cut_for_devices(ShardBuilder& builder, const WorkloadCosts& costs, const Parts& parts,
                                      const std::vector<Device>& devices) {
  const size_t first = parts.embeddings ? 1 : 0;
  const size_t apart = first + (parts.head ? 1 : 0);
  if (devices.size() <= apart)
    fail<UsageError>("{} and {} take a device each, which leaves none for the layers; list {} or more",
                     option("separate-embeddings"), option("separate-head"), count_of(apart + 1, "device"));
  std::vector<Device> usable(devices.begin() + static_cast<ptrdiff_t>(first),
                             devices.end() - (parts.head ? 1 : 0));
  const DeviceSearch search(builder.analysis(), costs, parts.body, usable.size());

  for (Positions starts = search.fastest(usable); !starts.empty(); starts = search.fastest(usable)) {
    const Proposal proposal(builder, costs, devices, with_parts(starts, parts));
    if (proposal.fits()) return proposal.starts();

    bool has_shrunk = false;
    for (size_t i = 0; i < usable.size(); ++i) {
      const uint64_t excess = proposal.excess(first + i);
      if (excess == 0) continue;
      const uint64_t foreseen = search.memory().peak(proposal.range(first + i));
      const uint64_t room = foreseen - std::min(foreseen, excess);
      has_shrunk |= room < usable[i].memory_bytes;
      usable[i].memory_bytes = room;
    }
    if (!has_shrunk) return proposal.refusal();
  }

  const Proposal nearest(builder, costs, devices,
                         with_parts(search.fastest(search.enlarged(usable, false)), parts));
  if (!nearest.fits()) return nearest.refusal();
  return nearest.starts();
}

Positions cut_by_cost(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Parts& parts,
                      size_t count, Balance balance) {
  const DeviceSearch search(analysis, costs, parts.body, count);
  const std::vector<Device> devices =
      balance == Balance::kMemory ? search.enlarged(std::vector<Device>(count), true)
                                  : std::vector<Device>(count, {.memory_bytes = search.memory().total()});
  return with_parts(search.fastest(devices), parts);
}

}  // namespace onnxsplit
