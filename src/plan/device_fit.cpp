#include "plan/device_fit.h"

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// A weight is divided into pieces of its device's memory over this, which leaves room for what reads them.
constexpr uint64_t kPiecesPerDevice = 8;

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

/// Empty unless the shard takes or makes a tensor whose size is a guess.
std::string describe_guess(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Shard& shard) {
  const Graph& graph = analysis.model.graph;
  ValueId largest = kNone;
  for (const std::string& name : costs.graph.unknowns.tensors) {
    const ValueId id = graph.find(name);
    const bool is_own = id != kNone && (std::ranges::binary_search(shard.inputs, id) ||
                                        std::ranges::binary_search(shard.nodes, graph.values[id].producer));
    if (is_own && (largest == kNone || costs.graph.bytes[id] > costs.graph.bytes[largest])) largest = id;
  }
  if (largest == kNone) return "";

  // The first node on the way there that is given known sizes.
  NodeId hider = kNone;
  const auto is_open = [&](ValueId id) { return !costs.workload.shapes.types[id].static_count(); };
  for (ValueId id = largest; id != kNone && graph.values[id].producer != kNone;) {
    hider = graph.values[id].producer;
    const Ids& reads = graph.nodes[hider].reads;
    const auto* open = std::ranges::find_if(reads, is_open);
    id = open == reads.end() ? kNone : *open;
  }
  return fmt::format(
      " That is a guess, of {} for each unknown axis of '{}', as {} hides the size; where the data does not "
      "decide it, store the tensor's shape in the model's value_info.",
      kNominalSize, graph.values[largest].name,
      hider == kNone ? "the input's declaration" : describe_node(*graph.nodes[hider].proto));
}

}  // namespace

void DeviceFit::add(const Scenario& scenario, size_t scenario_index, const std::vector<Shard>& shards) {
  for (const auto& costs : scenario.costs) {
    for (size_t index = 0; index < shards.size(); ++index) {
      const ShardCost cost = cost_of_shard(scenario.analysis(), *costs, shards[index]);
      if (cost.peak_bytes() > heaviest_[index].cost.peak_bytes())
        heaviest_[index] = {.analysis = &scenario.analysis(),
                            .costs = costs.get(),
                            .scenario = scenario_index,
                            .shard = shards[index],
                            .cost = cost};
    }
  }
}

uint64_t DeviceFit::excess(size_t index) const {
  const uint64_t peak = heaviest_[index].cost.peak_bytes();
  return peak - std::min(peak, devices_[index].memory_bytes);
}

size_t DeviceFit::worst() const {
  size_t found = 0;
  for (size_t index = 0; index < heaviest_.size(); ++index)
    if (excess(index) > excess(found)) found = index;
  return found;
}

std::string DeviceFit::describe_excess() const {
  const size_t index = worst();
  const auto& [analysis, costs, scenario, shard, cost] = heaviest_[index];
  const LargestItem item = largest_item(*analysis, *costs, shard, cost.live);
  const DimSizes& sizes = costs->workload.sizes;
  const bool files_would_help = costs->embeds_weights && 2 * shard.weight_bytes > excess(index);
  return fmt::format(
      "shard {} needs {}{}, which is {} ({} bytes) more than its device has.{} Its weights take {}, its "
      "inputs {} and what it computes {}; the largest part is {}, with {}. Give more memory or more "
      "devices{}{}",
      index, describe_size(cost.peak_bytes()),
      sizes.empty()
          ? ""
          : fmt::format(" at {}{}{}", costs->name, costs->name.empty() ? "" : ":", describe_sizes(sizes)),
      describe_size(excess(index)), excess(index), describe_guess(*analysis, *costs, shard),
      describe_size(cost.weight_bytes), describe_size(cost.input_bytes),
      describe_size(cost.output_bytes + cost.live.bytes), item.what, describe_size(item.bytes),
      sizes.empty() ? "" : fmt::format(", or a smaller {}", option("workload")),
      files_would_help ? fmt::format(", or use {}, since embedded weights are in memory twice",
                                     option("weights", "external"))
                       : "");
}

TooSmall DeviceFit::refusal() const {
  const size_t index = worst();
  const auto& [analysis, costs, scenario, shard, cost] = heaviest_[index];
  TooSmall refusal{.obstacle = "no plan fits these devices: in the nearest, " + describe_excess(),
                   .has_advice = true,
                   .scenario = scenario};

  uint64_t homeless = analysis->weight_bytes(analysis->timeline.order) * (costs->embeds_weights ? 2 : 1);
  for (const Device& device : devices_) homeless -= std::min(homeless, device.memory_bytes);

  // A weight that is packed or embedded counts twice.
  const LargestItem item = largest_item(*analysis, *costs, shard, cost.live);
  const uint64_t room = devices_[index].memory_bytes / kPiecesPerDevice;
  const bool is_the_cause = !item.weight.empty() && item.bytes > room && 2 * item.bytes > excess(index);
  if (is_the_cause && room > 0 && homeless == 0) refusal.to_divide = {{item.weight, room}};
  return refusal;
}

void require_fit(const Scenario& scenario, const std::vector<Shard>& shards,
                 const std::vector<Device>& devices) {
  if (shards.size() != devices.size())
    fail<PlanError>("the plan has {}, but there {} {}; list one for each shard with {}",
                    count_of(shards.size(), "shard"), devices.size() == 1 ? "is" : "are",
                    count_of(devices.size(), "device"), option("devices"));

  DeviceFit fit(devices);
  fit.add(scenario, 0, shards);
  if (!fit.fits())
    fail<PlanError>("the plan does not fit its devices: {}, or plan again without {}", fit.describe_excess(),
                    option("assignments"));
}

}  // namespace onnxsplit
