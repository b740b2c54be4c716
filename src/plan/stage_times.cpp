#include "plan/stage_times.h"

#include <algorithm>
#include <numeric>

namespace onnxsplit {
namespace {

/// A cache has its layer's number, or an axis for the heads. The past of a time series has neither.
bool stays_in_place(const ModelAnalysis& analysis, ValueId id) {
  const Value& value = analysis.model.graph.values[id];
  const size_t rank = analysis.shapes.types[id].shape.value_or(Shape()).size();
  return value.producer == kNone && is_cache(value.name, rank) &&
         (rank > 3 || value.name.find_first_of("0123456789") != std::string_view::npos);
}

}  // namespace

uint64_t source_bytes(const ModelAnalysis& analysis, const WorkloadCosts& costs) {
  uint64_t bytes = 0;
  for (const ValueId id : analysis.model.graph.inputs)
    if (!stays_in_place(analysis, id)) bytes += costs.graph.bytes[id];
  return bytes;
}

std::vector<uint64_t> received_bytes(const ModelAnalysis& analysis, const WorkloadCosts& costs) {
  std::vector<uint64_t> inputs(costs.crossing_bytes.size());  // by the position of their last reader
  for (const ValueId id : analysis.model.graph.inputs) {
    size_t last = 0;
    for (const StepId reader : analysis.flow.readers[id])
      if (!only_measures(analysis.node_of(reader))) last = std::max(last, analysis.timeline.position[reader]);
    if (!stays_in_place(analysis, id)) inputs[last] += costs.graph.bytes[id];
  }

  std::partial_sum(inputs.rbegin(), inputs.rend(), inputs.rbegin());
  std::ranges::transform(inputs, costs.crossing_bytes, inputs.begin(), std::plus());
  inputs.front() = 0;
  return inputs;
}

std::vector<double> time_shards(const ModelAnalysis& analysis, const WorkloadCosts& costs,
                                const std::vector<Shard>& shards, const std::vector<Device>& devices,
                                std::optional<double> link) {
  std::vector<double> seconds(shards.size());
  absl::flat_hash_set<ValueId> travelling;
  uint64_t bytes = 0;
  for (size_t index = shards.size(); index-- > 0;) {
    for (const ValueId id : shards[index].outputs)
      if (travelling.erase(id) > 0) bytes -= costs.graph.bytes[id];
    for (const ValueId id : shards[index].inputs)
      if (!stays_in_place(analysis, id) && travelling.insert(id).second) bytes += costs.graph.bytes[id];

    for (const NodeId id : shards[index].nodes) seconds[index] += static_cast<double>(costs.graph.flops[id]);
    seconds[index] /= devices[index].speed;
    if (link && index > 0) seconds[index] += static_cast<double>(bytes) / *link;
  }
  return seconds;
}

}  // namespace onnxsplit
