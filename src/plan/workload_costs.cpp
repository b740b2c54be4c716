#include "plan/workload_costs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>

#include "analysis/runtime_memory.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxNamed = 3;
constexpr size_t kMaxDefaultsShown = 12;

/// For each of these nodes, which are in topological order, its position in the timeline. A copied node has
/// none of its own: it runs just before its first reader, as a runtime runs it.
std::vector<size_t> running_positions(const ModelAnalysis& analysis, const std::vector<bool>& is_recomputed,
                                      std::span<const NodeId> nodes) {
  const Graph& graph = analysis.model.graph;
  const size_t last = std::max<size_t>(analysis.timeline.order.size(), 1) - 1;
  absl::flat_hash_map<NodeId, size_t> first_reader;

  std::vector<size_t> positions(nodes.size());
  for (size_t i = nodes.size(); i-- > 0;) {
    const StepId step = analysis.flow.step_of[nodes[i]];
    const auto reader = first_reader.find(nodes[i]);
    const bool is_read = reader != first_reader.end();
    if (step != kNone && !(is_recomputed[step] && is_read))
      positions[i] = analysis.timeline.position[step];
    else
      positions[i] = is_read ? reader->second : last;

    for (const ValueId read : graph.nodes[nodes[i]].reads) {
      size_t& first = first_reader.try_emplace(graph.values[read].producer, positions[i]).first->second;
      first = std::min(first, positions[i]);
    }
  }
  return positions;
}

std::vector<uint64_t> running_flops(const ModelAnalysis& analysis, const WorkloadCosts& costs) {
  std::vector<uint64_t> flops(analysis.timeline.order.size() + 1);
  if (analysis.timeline.order.empty()) return flops;
  std::vector<NodeId> nodes(analysis.model.graph.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);

  const std::vector<size_t> positions = running_positions(analysis, costs.is_recomputed, nodes);
  for (const NodeId id : nodes) flops[positions[id] + 1] += costs.graph.flops[id];
  std::partial_sum(flops.begin(), flops.end(), flops.begin());
  return flops;
}

std::vector<uint64_t> running_crossing(const ModelAnalysis& analysis, const WorkloadCosts& costs) {
  std::vector<uint64_t> bytes(analysis.timeline.order.size() + 1);
  for (ValueId id = 0; id < costs.graph.bytes.size(); ++id) {
    const StepRange range = crossing_range(analysis, costs.is_recomputed, id);
    bytes[range.begin] += costs.graph.bytes[id];
    bytes[range.end] -= costs.graph.bytes[id];
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  return bytes;
}

/// Of the weights that a shard holds both as they are stored and packed, as a table that is also the head.
uint64_t bytes_in_two_forms(const ModelAnalysis& analysis, const Shard& shard) {
  absl::flat_hash_map<WeightId, WeightForms> held;
  for (const StepId step : shard.steps) {
    for (const WeightId id : charged_weights(analysis.flow, analysis.traffic, step)) {
      const WeightForms own =
          forms_of(analysis.model.graph, analysis.node_of(step), analysis.flow.weights[id]);
      WeightForms& all = held.try_emplace(id, own).first->second;
      all = {.as_stored = all.as_stored || own.as_stored, .packed = all.packed || own.packed};
    }
  }

  uint64_t bytes = 0;
  for (const auto& [id, forms] : held)
    if (forms.as_stored && forms.packed) bytes += analysis.flow.weights[id].bytes;
  return bytes;
}

std::string describe_defaults(const DimSizes& defaults) {
  const auto shown = defaults | std::views::take(kMaxDefaultsShown);
  DimSizes first;
  for (const auto& entry : shown) first.insert(entry);
  const size_t more = defaults.size() - first.size();
  return describe_sizes(first) + (more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

WorkloadCosts count_costs(const ShardBuilder& builder, const DimSizes& given, bool embeds_weights) {
  const ModelAnalysis& analysis = builder.analysis();
  WorkloadCosts costs{.workload = complete_workload(analysis, given),
                      .is_recomputed = builder.is_recomputed(),
                      .embeds_weights = embeds_weights};

  const Inference& sized = costs.workload.shapes;
  if (!sized.invalid_nodes.empty() && analysis.shapes.invalid_nodes.empty())
    costs.invalid_node = sized.invalid_nodes.front();
  costs.graph = cost_graph(analysis.model, sized);
  // The caller keeps these, so they share their memory with nothing.
  for (const ValueId id : analysis.model.graph.outputs) costs.graph.arena_bytes[id] = 0;
  costs.flops_before = running_flops(analysis, costs);
  costs.crossing_bytes = running_crossing(analysis, costs);
  return costs;
}

void require_runnable(const WorkloadCosts& costs) {
  if (!costs.invalid_node.empty())
    fail<PlanError>("at {}, {}; give other sizes with {}", describe_sizes(costs.workload.sizes),
                    costs.invalid_node, option("workload"));
}

void warn_of_guesses(const WorkloadCosts& costs, const Observer& observer) {
  if (const DimSizes& defaults = costs.workload.defaults; !defaults.empty())
    warn(observer, fmt::format("costs are counted at {} by default; give your own sizes with {}",
                               describe_defaults(defaults), option("workload")));

  const auto& [tensors, ops, loops] = costs.graph.unknowns;
  if (!tensors.empty())
    warn(observer,
         fmt::format("the size of {} is unknown, so costs take {} for each unknown axis and may be far off",
                     list_names(tensors, kMaxNamed), kNominalSize));
  if (!ops.empty())
    warn(observer, fmt::format("the cost of {} is unknown, so flops leave that work out",
                               list_names({ops.begin(), ops.end()})));
  if (!loops.empty())
    warn(observer, fmt::format("the number of passes of {}{} is unknown, so flops count one", loops.front(),
                               loops.size() > 1 ? " and " + count_of(loops.size() - 1, "other loop") : ""));
}

StepRange crossing_range(const ModelAnalysis& analysis, const std::vector<bool>& is_recomputed,
                         ValueId value) {
  const StepId maker = producer_step(analysis.model, analysis.flow, value);
  if (maker == kNone || is_recomputed[maker] || analysis.traffic.is_shape_operand[maker]) return {};

  const std::vector<size_t>& position = analysis.timeline.position;
  StepRange range{.begin = position[maker] + 1, .end = position[maker] + 1};
  for (const StepId reader : analysis.flow.readers[value])
    if (!only_measures(analysis.node_of(reader))) range.end = std::max(range.end, position[reader] + 1);
  return range;
}

uint64_t packing_bytes(const ModelAnalysis& analysis, const WorkloadCosts& costs, StepId step) {
  const Node& node = analysis.node_of(step);
  if (costs.embeds_weights || node.is("Conv")) return 0;  // a copy that stays is counted already

  uint64_t bytes = 0;
  for (const WeightId id : analysis.flow.steps[step].weights)
    if (forms_of(analysis.model.graph, node, analysis.flow.weights[id]).packed)
      bytes += analysis.flow.weights[id].bytes;
  return bytes;
}

uint64_t ShardCost::peak_bytes() const {
  return with_session(weight_bytes + std::max(packing_bytes, input_bytes + output_bytes + live.bytes));
}

ShardCost cost_of_shard(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Shard& shard) {
  ShardCost cost{.weight_bytes = (shard.weight_bytes * (costs.embeds_weights ? 2 : 1)) +
                                 bytes_in_two_forms(analysis, shard)};
  for (const StepId step : shard.steps)
    cost.packing_bytes = std::max(cost.packing_bytes, packing_bytes(analysis, costs, step));
  for (const ValueId id : shard.outputs)
    if (costs.graph.arena_bytes[id] == 0 && !std::ranges::binary_search(shard.inputs, id))
      cost.output_bytes += costs.graph.bytes[id];
  for (const ValueId id : shard.inputs) cost.input_bytes += costs.graph.bytes[id];
  for (const NodeId id : shard.nodes) cost.flops += costs.graph.flops[id];

  const std::vector<size_t> positions = running_positions(analysis, costs.is_recomputed, shard.nodes);
  std::vector<NodeId> order(shard.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](NodeId index) { return positions[index]; });
  for (NodeId& index : order) index = shard.nodes[index];

  cost.live = peak_of(analysis.model.graph, costs.graph, order, shard.outputs);
  cost.live.bytes += shard.rebuilt.size() * sizeof(int64_t);  // each makes a size
  return cost;
}

}  // namespace onnxsplit
