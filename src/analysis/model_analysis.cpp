#include "analysis/model_analysis.h"

#include <algorithm>

#include "base/parallel.h"

namespace onnxsplit {
namespace {

/// Whether all inputs are static, or some data that the model measures is.
bool has_static_sizes(const ModelAnalysis& analysis) {
  const auto is_static = [&](ValueId id) { return analysis.shapes.types[id].static_count().has_value(); };
  const auto measures_static_data = [&](const Step& step) {
    const Node& node = analysis.model.graph.nodes[step.node];
    return only_measures(node) && !node.reads.empty() && is_static(node.reads.front()) &&
           std::ranges::none_of(step.before,
                                [&](StepId maker) { return analysis.traffic.is_shape_operand[maker]; });
  };
  return std::ranges::all_of(analysis.model.graph.inputs, is_static) ||
         std::ranges::any_of(analysis.flow.steps, measures_static_data);
}

std::shared_future<Inference> proven_later(const Model& model, const DimSizes& dims, bool trusts_caches) {
  return std::async(std::launch::deferred, [&model, dims, trusts_caches] {
    return infer_shapes(model, {.dims = dims, .distrust_declarations = true, .trusts_caches = trusts_caches});
  });
}

}  // namespace

void ModelAnalysis::trust_caches() { proven_shapes = proven_later(model, dims, true); }

std::vector<uint32_t> ModelAnalysis::sections_of_steps() const {
  std::vector<uint32_t> sections(flow.steps.size());
  for (uint32_t section = 0; section < timeline.sections.size(); ++section)
    for (const StepId step : timeline.steps(timeline.sections[section])) sections[step] = section;
  return sections;
}

std::string ModelAnalysis::section_name(size_t section) const {
  if (layers.list.empty()) return "";
  if (section == 0) return "embeddings";
  return section > layers.list.size() ? "head" : layers.list[section - 1].name;
}

uint64_t ModelAnalysis::weight_bytes(std::span<const StepId> steps, const Ids& others) const {
  std::vector<WeightId> weights(others.begin(), others.end());
  for (const StepId step : steps)
    std::ranges::copy(charged_weights(flow, traffic, step), std::back_inserter(weights));
  return distinct_bytes(flow, std::move(weights));
}

void ModelAnalysis::keep_together(const absl::flat_hash_map<std::string, uint32_t>& groups) {
  if (groups.empty()) return;
  uint32_t before = kNone;
  for (size_t position = 0; position < timeline.order.size(); ++position) {
    const auto found = groups.find(node_of(timeline.order[position]).proto->output(0));
    const uint32_t group = found == groups.end() ? kNone : found->second;
    is_joined[position] = group != kNone && group == before;
    before = group;
  }
}

ModelAnalysis analyze_model(const Model& model, const std::vector<std::string>& blocks, const DimSizes& dims,
                            const std::vector<bool>& is_placed) {
  // Neither needs the other, and on a large graph each takes about as long.
  std::optional<Inference> shapes;
  Flow flow;
  Layers layers;
  for_each_in_parallel(2, [&](size_t task) {
    if (task == 0) {
      shapes = infer_shapes(model, {.dims = dims});
    } else {
      flow = trace_flow(model, is_placed);
      layers = find_layers(model, flow, blocks);
    }
  });

  ModelAnalysis analysis{.model = model,
                         .flow = std::move(flow),
                         .shapes = std::move(*shapes),
                         .layers = std::move(layers),
                         .dims = dims};
  analysis.traffic = measure_traffic(model, analysis.flow, analysis.shapes);
  analysis.timeline = order_steps(model, analysis.flow, analysis.traffic, analysis.layers);
  analysis.proven_shapes = proven_later(model, dims, false);
  analysis.folds_sizes = !dims.empty() || has_static_sizes(analysis);
  return analysis;
}

}  // namespace onnxsplit
