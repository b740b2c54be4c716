#include "layers/coverage.h"

#include <algorithm>

namespace onnxsplit {
namespace {

std::vector<bool> steps_in(const Flow& flow, std::span<const Layer> layers) {
  std::vector<bool> marked(flow.steps.size());
  for (const Layer& layer : layers)
    for (const StepId step : layer.steps) marked[step] = true;
  return marked;
}

std::vector<bool> with_descendants(const Flow& flow, std::vector<bool> marked) {
  for (StepId step = 0; step < flow.steps.size(); ++step)
    for (const StepId maker : flow.steps[step].before) marked[step] = marked[step] || marked[maker];
  return marked;
}

std::vector<bool> with_ancestors(const Flow& flow, std::vector<bool> marked) {
  for (size_t step = flow.steps.size(); step-- > 0;)
    for (const StepId reader : flow.steps[step].after) marked[step] = marked[step] || marked[reader];
  return marked;
}

/// A decoder's embedding table lies beside the encoder's layers, and may outweigh all layers.
bool is_lookup(const Node& node) { return node.op.starts_with("Gather"); }

double share_of(uint64_t part, uint64_t whole, double if_empty) {
  return whole == 0 ? if_empty : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Coverage measure_coverage(const Model& model, const Flow& flow, const std::vector<Layer>& layers) {
  const std::vector<bool> named = steps_in(flow, layers);
  const std::vector<bool> follows = with_descendants(flow, named);
  const std::vector<bool> precedes = with_ancestors(flow, named);
  const std::vector<bool> feeds_first = with_ancestors(flow, steps_in(flow, std::span(layers).first(1)));

  uint64_t steps_within = 0;
  uint64_t matrices = 0;
  uint64_t matrices_within = 0;
  uint64_t matrices_named = 0;
  std::vector<WeightId> weights_within;
  std::vector<WeightId> weights_beside;
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const Step& step = flow.steps[id];
    const bool is_within = follows[id] && precedes[id];
    const bool is_beside = !follows[id] && !feeds_first[id] && !is_lookup(model.graph.nodes[step.node]);
    if (is_within) ++steps_within;
    if (!step.reads_matrix) continue;

    ++matrices;
    if (is_within) ++matrices_within;
    if (named[id]) ++matrices_named;
    if (is_within || is_beside)
      std::ranges::copy(step.weights, std::back_inserter(is_within ? weights_within : weights_beside));
  }

  return {
      .span = std::max(share_of(steps_within, flow.steps.size(), 0), share_of(matrices_within, matrices, 0)),
      .named_matrices = share_of(matrices_named, matrices_within, 1),
      .bytes_within = distinct_bytes(flow, std::move(weights_within)),
      .bytes_beside = distinct_bytes(flow, std::move(weights_beside))};
}

}  // namespace onnxsplit
