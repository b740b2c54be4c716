#include "manifest/result.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "cut/declarations.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

Tensor tensor_of(const onnx::ValueInfoProto& info) { return describe_tensor(info.name(), info.type()); }

void describe_edges(const ModelAnalysis& analysis, const Plan& plan, std::vector<ShardSummary>& summaries) {
  const Model& model = analysis.model;
  std::unordered_map<ValueId, std::vector<size_t>> takers;
  for (size_t index = plan.shards.size(); index-- > 0;) {
    for (const ValueId id : plan.shards[index].outputs)
      summaries[index].outputs.push_back({tensor_of(declare_output(model, analysis.shapes, id)), takers[id],
                                          model.graph.values[id].output != nullptr});
    for (const ValueId id : plan.shards[index].inputs) {
      ShardInput& input =
          summaries[index].inputs.emplace_back(tensor_of(declare_input(model, analysis.shapes, id)));
      const StepId maker = producer_step(model, analysis.flow, id);
      if (maker == kNone) continue;
      input.from = plan.placement.shard_of[maker];
      takers[id].insert(takers[id].begin(), index);
    }
  }
}

/// A layer that is cut inside is listed by each shard that has a part of it.
void list_layers(const ModelAnalysis& analysis, const Plan& plan, std::vector<ShardSummary>& summaries) {
  for (size_t layer = 0; layer < analysis.layers.list.size(); ++layer) {
    std::set<uint32_t> shards;
    for (const StepId step : analysis.timeline.steps(analysis.timeline.layer(layer)))
      shards.insert(plan.placement.shard_of[step]);
    for (const uint32_t shard : shards) summaries[shard].layers.push_back(analysis.layers.list[layer].name);
  }
}

}  // namespace

Result lay_out_result(const ModelAnalysis& analysis, const Plan& plan, const Layouter& layouter,
                      const Settings& settings) {
  Result result{.manifest = {.source = analysis.model.path().filename().string(),
                             .found_by = plan.was_given ? "assignments" : analysis.layers.found_by,
                             .blocks = analysis.layers.blocks(),
                             .split_assignments = plan.placement.used.names,
                             .shard_starts = plan.placement.used.starts,
                             .settings = settings}};
  for (size_t index = 0; index < plan.shards.size(); ++index) {
    const Shard& shard = plan.shards[index];
    ShardLayout layout = layouter.lay_out(shard, index);
    if (const uint64_t size = layout.files.front().contents.size(); size > kMaxProtobufBytes)
      fail<PlanError>(
          "{} would take {}, past the 2 GiB that an ONNX file can hold; use --weights external, or more "
          "shards",
          shard_file_name(index), describe_size(size));
    result.manifest.shards.push_back({.file = shard_file_name(index),
                                      .data_files = std::move(layout.data_files),
                                      .nodes = shard.rebuilt.size() + shard.nodes.size(),
                                      .weight_bytes = shard.weight_bytes,
                                      .file_bytes = layout.file_bytes});
    std::ranges::move(layout.files, std::back_inserter(result.files));
  }
  describe_edges(analysis, plan, result.manifest.shards);
  list_layers(analysis, plan, result.manifest.shards);
  return result;
}

}  // namespace onnxsplit
