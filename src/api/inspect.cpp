#include "onnxsplit/inspect.h"

#include "analysis/branches.h"
#include "analysis/closed_body.h"
#include "cut/declarations.h"
#include "manifest/json.h"
#include "model/op_types.h"
#include "plan/cut_list.h"
#include "prepare/diagnostics.h"
#include "prepare/prepare.h"

namespace onnxsplit {
namespace {

LayerSummary summarize(const ModelAnalysis& analysis, std::string name, std::span<const StepId> steps) {
  return {.name = std::move(name), .nodes = steps.size(), .weight_bytes = analysis.weight_bytes(steps)};
}

void describe_blocks(const ModelAnalysis& analysis, Inspection& inspection) {
  const std::vector<bool> is_branch = find_heavy_branches(analysis);
  size_t next = 0;
  for (const Block& block : analysis.layers.blocks()) {
    BlockSummary& summary = inspection.blocks.emplace_back(block.name);
    for (const size_t end = next + block.count; next < end; ++next) {
      const std::string& name = analysis.layers.list[next].name;
      std::vector<StepId> own;
      std::vector<StepId> beside;
      for (const StepId step : analysis.timeline.steps(analysis.timeline.layer(next)))
        (is_branch[step] ? beside : own).push_back(step);

      summary.layers.push_back(summarize(analysis, name, own));
      if (!beside.empty())
        inspection.notes.push_back(
            fmt::format("a branch of {} with {} runs beside the layers, and stays with '{}' unless a limit "
                        "or a balance calls for a cut",
                        count_of(beside.size(), "node"), describe_size(analysis.weight_bytes(beside)), name));
    }
  }
}

Inspection describe(const ModelAnalysis& analysis) {
  const Model& model = analysis.model;
  Inspection inspection{
      .source = model.path().filename().string(),
      .nodes = model.graph.nodes.size(),
      .found_by = analysis.layers.found_by,
      .embeddings =
          summarize(analysis, "embeddings",
                    analysis.timeline.steps(analysis.layers.list.empty() ? StepRange()
                                                                         : analysis.timeline.embeddings())),
      .head = summarize(analysis, "head", analysis.timeline.steps(analysis.timeline.head())),
      .notes = analysis.layers.notes,
      .ops = count_ops(model.graph)};
  for_each_tensor(*model.proto,
                  [&](const TensorProto& tensor) { inspection.weight_bytes += tensor_bytes(tensor); });
  inspection.weight_bytes += listed_bytes(model.proto->graph().node());
  for (const Function& function : model.functions)
    inspection.weight_bytes += listed_bytes(function.proto->node());
  for (const ValueId id : model.graph.inputs) {
    if (!model.is_input(id)) continue;
    const auto named =
        completed(declare_input(model, analysis.shapes, id), declare_inferred(model, analysis.shapes, id));
    inspection.inputs.push_back(describe_tensor(named.name(), named.type()));
  }
  for (const ValueId id : model.graph.outputs)
    inspection.outputs.push_back(
        describe_tensor(model.graph.name(id), declare_output(model, analysis.shapes, id).type()));
  describe_blocks(analysis, inspection);
  try {
    require_open_body(analysis);
  } catch (const PlanError& closed) {
    inspection.notes.emplace_back(closed.what());
  }
  return inspection;
}

void describe_costs(ShardBuilder builder, const InspectOptions& options, const Observer& observer,
                    Inspection& inspection) {
  const ModelAnalysis& analysis = builder.analysis();
  const WorkloadCosts costs = count_costs(builder, options.workload, !analysis.model.has_external_data);
  require_runnable(costs);
  warn_of_guesses(costs, observer);

  const ShardCost whole = cost_of_shard(analysis, costs, builder.build(Positions{0}).front());
  inspection.workload = costs.workload.sizes;
  inspection.flops = whole.flops;
  inspection.peak_bytes = whole.peak_bytes();
  if (!options.cuts) return;

  CutList list = list_cuts(analysis, costs);
  inspection.cuts = std::move(list.cuts);
  inspection.cuts_left_out = list.left_out;
}

Json json_of_cut(const CutSummary& cut) {
  return {{"cut_at", cut.cut_at},
          {"before", cut.before.empty() ? Json() : Json(cut.before)},
          {"crossing", json_array(cut.crossing, json_of)},
          {"crossing_bytes", cut.crossing_bytes},
          {"weight_bytes", cut.weight_bytes},
          {"flops", cut.flops}};
}

}  // namespace

Inspection inspect(const std::filesystem::path& model, const Settings& settings, const Observer& observer,
                   const InspectOptions& options) {
  return with_file_errors([&] {
    Model loaded = load_model(model);
    Settings completed = settings;
    prepare(loaded, completed, {.of_weights = false}, observer);
    const ModelAnalysis analysis = analyze_model(loaded, settings.blocks, settings.dims);

    if (settings.recompute && !options.cuts)
      warn_of_no_effect(observer, "recompute", fmt::format("it goes with {}", option("cuts", true)));

    Inspection inspection = describe(analysis);
    if (options.cuts || !options.workload.empty())
      describe_costs(ShardBuilder(analysis, settings.recompute), options, observer, inspection);
    return inspection;
  });
}

std::string to_json(const Inspection& inspection) {
  const auto layer = [](const LayerSummary& summary) {
    return Json{{"name", summary.name}, {"nodes", summary.nodes}, {"weight_bytes", summary.weight_bytes}};
  };
  const auto block = [&](const BlockSummary& summary) {
    return Json{{"name", summary.name},
                {"count", summary.layers.size()},
                {"layers", json_array(summary.layers, layer)}};
  };
  Json json = {{"source", inspection.source},
               {"nodes", inspection.nodes},
               {"ops", inspection.ops},
               {"weight_bytes", inspection.weight_bytes},
               {"inputs", json_array(inspection.inputs, json_of)},
               {"outputs", json_array(inspection.outputs, json_of)},
               {"found_by", inspection.found_by},
               {"blocks", json_array(inspection.blocks, block)},
               {"embeddings", layer(inspection.embeddings)},
               {"head", layer(inspection.head)},
               {"notes", inspection.notes}};
  if (inspection.workload) {
    json["workload"] = *inspection.workload;
    json["flops"] = inspection.flops;
    json["peak_bytes"] = inspection.peak_bytes;
  }
  if (inspection.cuts) {
    json["cuts"] = json_array(*inspection.cuts, json_of_cut);
    json["cuts_left_out"] = inspection.cuts_left_out;
  }
  return dump(json);
}

}  // namespace onnxsplit
