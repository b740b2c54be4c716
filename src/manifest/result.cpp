#include "manifest/result.h"

#include <algorithm>
#include <set>

#include "analysis/branches.h"
#include "base/messages.h"
#include "cut/declarations.h"
#include "manifest/unread_defaults.h"
#include "model/op_types.h"
#include "plan/workload_costs.h"

namespace onnxsplit {
namespace {

Tensor tensor_of(const onnx::ValueInfoProto& info) { return describe_tensor(info.name(), info.type()); }

void describe_interface(const ModelAnalysis& analysis, Manifest& manifest) {
  const Model& model = analysis.model;
  for (const ValueId id : model.graph.inputs) {
    const bool is_replaced_mask = manifest.settings.length_inputs && analysis.flow.readers[id].empty();
    if (model.is_input(id) && !is_replaced_mask)
      manifest.inputs.push_back(tensor_of(declare_input(model, analysis.shapes, id)));
  }
  for (const ValueId id : model.graph.outputs)
    manifest.outputs.push_back(tensor_of(declare_output(model, analysis.shapes, id)));
}

/// By value: something reads its shape, and nothing its elements.
std::vector<bool> find_only_measured(const Graph& graph) {
  std::vector<bool> is_only_measured(graph.values.size());
  for (const bool measures : {true, false})
    for (const Node& node : graph.nodes)
      if (only_measures(node) == measures)
        for (const ValueId id : node.reads) is_only_measured[id] = measures;
  for (const ValueId id : graph.outputs) is_only_measured[id] = false;
  return is_only_measured;
}

/// Each input comes from the latest earlier shard that gives its name, or else from the caller.
void describe_edges(const Model& source, std::span<const Model> shards,
                    std::vector<ShardSummary>& summaries) {
  struct Giver {
    size_t shard;
    size_t output;
  };
  absl::flat_hash_map<std::string_view, Giver> givers;

  for (size_t index = 0; index < shards.size(); ++index) {
    const Model& shard = shards[index];
    const std::vector<bool> is_only_measured = find_only_measured(shard.graph);
    for (const ValueId id : shard.graph.inputs) {
      if (!shard.is_input(id)) continue;
      ShardInput& input = summaries[index].inputs.emplace_back(tensor_of(*shard.graph.values[id].input));
      input.only_measured = is_only_measured[id];
      const auto giver = givers.find(input.name);
      if (giver == givers.end()) continue;
      input.from = giver->second.shard;
      summaries[giver->second.shard].outputs[giver->second.output].to.push_back(index);
    }

    for (const onnx::ValueInfoProto& output : shard.proto->graph().output()) {
      const ValueId id = source.graph.find(output.name());
      givers[output.name()] = {.shard = index, .output = summaries[index].outputs.size()};
      summaries[index].outputs.push_back(
          {tensor_of(output), {}, id != kNone && source.graph.values[id].output != nullptr});
    }
  }
}

/// A layer that is cut inside is listed by each shard that has a part of it.
void list_layers(const ModelAnalysis& analysis, const Plan& plan, std::vector<ShardSummary>& summaries) {
  const std::vector<bool> is_branch = find_heavy_branches(analysis);
  for (size_t layer = 0; layer < analysis.layers.list.size(); ++layer) {
    std::set<uint32_t> shards;
    for (const StepId step : analysis.timeline.steps(analysis.timeline.layer(layer)))
      if (!is_branch[step]) shards.insert(plan.placement.shard_of[step]);
    for (const uint32_t shard : shards) summaries[shard].layers.push_back(analysis.layers.list[layer].name);
  }
}

void add_costs(const ModelAnalysis& analysis, const Plan& plan, std::vector<ShardSummary>& summaries) {
  for (size_t index = 0; index < plan.shards.size(); ++index) {
    ShardSummary& summary = summaries[index];
    for (const auto& costs : plan.costs) {
      const ShardCost cost = cost_of_shard(analysis, *costs, plan.shards[index]);
      summary.flops = summary.flops.value_or(cost.flops);
      summary.peak_bytes = std::max(summary.peak_bytes.value_or(0), cost.peak_bytes());
    }
    if (!plan.seconds.empty()) summary.seconds = plan.seconds[index];
  }
}

Variant describe_variant(const PlannedModel& planned, std::span<const Model> shards,
                         std::span<const ModelFiles> files) {
  Variant variant{.name = planned.variant, .settings = planned.settings};
  for (size_t index = 0; index < shards.size(); ++index)
    variant.shards.push_back({.file = files[index].files.front().name,
                              .data_files = files[index].data_files,
                              .nodes = shards[index].graph.nodes.size(),
                              .weight_bytes = planned.plan.shards[index].weight_bytes,
                              .file_bytes = files[index].file_bytes,
                              .ops = count_ops(shards[index].graph)});
  for (size_t index = 0; index < planned.plan.placement.on_device.size(); ++index)
    variant.shards[index].on_device = planned.plan.placement.on_device[index];

  describe_edges(planned.analysis.model, shards, variant.shards);
  list_layers(planned.analysis, planned.plan, variant.shards);
  add_costs(planned.analysis, planned.plan, variant.shards);
  return variant;
}

/// All but the shards.
Manifest describe_plan(const PlannedModel& planned) {
  const ModelAnalysis& analysis = planned.analysis;
  const Plan& plan = planned.plan;
  Manifest manifest{.source = analysis.model.path().filename().string(),
                    .found_by = plan.was_given ? "assignments" : analysis.layers.found_by,
                    .blocks = analysis.layers.blocks(),
                    .split_assignments = plan.placement.used.names,
                    .shard_starts = plan.placement.used.starts,
                    .settings = planned.settings,
                    .off_device = plan.off_device,
                    .implied_sizes = analysis.shapes.implied_sizes};
  if (!plan.costs.empty()) manifest.workload = plan.costs.front()->workload.sizes;
  for (const auto& costs : plan.costs)
    if (!costs->name.empty())
      manifest.workloads.push_back({.name = costs->name, .sizes = costs->workload.sizes});
  describe_interface(analysis, manifest);
  return manifest;
}

}  // namespace

void add_extra_file(Result& result, OutputFile file) {
  if (std::ranges::count(result.manifest.extra_files, file.name) > 0) return;
  result.manifest.extra_files.push_back(file.name);
  result.files.push_back(std::move(file));
}

std::string shard_file_name(size_t index, const std::string& variant) {
  return fmt::format("split_{}{}{}.onnx", index, variant.empty() ? "" : ".", variant);
}

Result lay_out_result(const std::vector<PlannedModel>& planned, const std::vector<Model>& shards,
                      const Storage& storage) {
  const size_t count = shards.size() / planned.size();
  std::vector<std::string> names(shards.size());
  for (size_t index = 0; index < shards.size(); ++index)
    names[index] = shard_file_name(index % count, planned[index / count].variant);
  std::vector<ModelFiles> files = lay_out_models(shards, names, storage);

  Result result{.manifest = describe_plan(planned.front())};
  for (size_t index = 0; index < planned.size(); ++index) {
    Variant variant = describe_variant(planned[index], std::span(shards).subspan(index * count, count),
                                       std::span(files).subspan(index * count, count));
    if (index == 0) result.manifest.shards = variant.shards;
    if (!variant.name.empty()) result.manifest.variants.push_back(std::move(variant));
  }
  record_unread_defaults(planned.front().analysis.model, result.manifest);

  for (ModelFiles& laid_out : files) {
    require_within_protobuf(laid_out);
    std::ranges::move(laid_out.files, std::back_inserter(result.files));
    for (OutputFile& file : laid_out.side_files) add_extra_file(result, std::move(file));
  }
  return result;
}

}  // namespace onnxsplit
