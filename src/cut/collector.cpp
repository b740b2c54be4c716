#include "cut/collector.h"

#include <algorithm>
#include <utility>

#include "base/sorted.h"

namespace onnxsplit {

Collector::Collector(const ModelAnalysis& analysis, IsTaken is_taken, Shard& part)
    : analysis_(analysis), is_taken_(std::move(is_taken)), part_(part) {
  seen_.reserve(2 * part.steps.size());
  collect(part.outputs);
}

void Collector::collect(const std::vector<ValueId>& values) {
  const Graph& graph = analysis_.model.graph;
  std::vector<std::pair<ValueId, NodeId>> pending;  // each with its reader
  pending.reserve(values.size());
  for (const ValueId id : values) pending.emplace_back(id, kNone);

  while (!pending.empty()) {
    const auto [id, reader] = pending.back();
    pending.pop_back();
    if (!seen_.insert(id).second) continue;

    const Value& value = graph.values[id];
    const bool is_taken = is_taken_(id, reader);
    if (is_taken) part_.inputs.push_back(id);
    if (value.has_weight() && (!is_taken || analysis_.model.is_input(id))) part_.initializers.push_back(id);
    if (is_taken || value.producer == kNone) continue;

    const Node& node = graph.nodes[value.producer];
    part_.nodes.push_back(value.producer);
    for (const ValueId output : node.outputs)
      if (output != kNone) seen_.insert(output);
    for (const ValueId read : node.reads) pending.emplace_back(read, value.producer);
  }
}

void Collector::rebuild_sizes(const SizeSources& sources) {
  const auto varies = [&](ValueId id) { return analysis_.flow.varies[id]; };
  std::vector<ValueId> taken;
  std::ranges::copy_if(part_.inputs, std::back_inserter(taken), varies);
  std::ranges::sort(taken);
  Rebuilt rebuilt = rebuild_shape_operands(sources, taken);

  part_.rebuilt = std::move(rebuilt.new_nodes);
  std::erase_if(part_.inputs, [&](ValueId id) { return rebuilt.values.contains(id); });
  std::vector<ValueId> needed(rebuilt.measured_inputs.begin(), rebuilt.measured_inputs.end());
  for (const NodeId id : rebuilt.copied_nodes) {
    part_.nodes.push_back(id);
    std::ranges::remove_copy_if(analysis_.model.graph.nodes[id].reads, std::back_inserter(needed), varies);
  }
  collect(needed);

  sort_unique(part_.inputs);
  sort_unique(part_.nodes);
  sort_unique(part_.initializers);
}

}  // namespace onnxsplit
