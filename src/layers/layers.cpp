#include "layers/layers.h"

#include <algorithm>

#include "base/messages.h"
#include "layers/named_blocks.h"
#include "layers/structure.h"

namespace onnxsplit {
namespace {

/// Evidence that accounts for less of the model than this is used only if there is none better.
constexpr double kEnoughCoverage = 0.5;
constexpr double kMinCoverage = 0.2;

std::vector<uint32_t> layer_by_step(const Flow& flow, const std::vector<Layer>& layers) {
  std::vector<uint32_t> layer_of(flow.steps.size(), kNone);
  for (uint32_t layer = 0; layer < layers.size(); ++layer)
    for (const StepId step : layers[layer].steps)
      if (flow.steps[step].stays_with == kNone) layer_of[step] = layer;
  return layer_of;
}

/// An optimizer that merges equal nodes may keep a late layer's name for one that an early layer needs.
void release_shared_steps(const Flow& flow, std::vector<uint32_t>& layer_of) {
  std::vector<uint32_t> needed_by(flow.steps.size(), kNone);
  for (size_t step = flow.steps.size(); step-- > 0;) {
    for (const StepId reader : flow.steps[step].after)
      needed_by[step] = std::min(needed_by[step], needed_by[reader]);
    if (flow.steps[step].reads_matrix)
      needed_by[step] = std::min(needed_by[step], layer_of[step]);
    else if (layer_of[step] > needed_by[step])
      layer_of[step] = kNone;
  }
}

/// Makes the layers run one after another, and returns the share of their steps that had to move for it.
double put_in_series(const Flow& flow, std::vector<Layer>& layers) {
  std::vector<uint32_t> layer_of = layer_by_step(flow, layers);
  release_shared_steps(flow, layer_of);
  for (Layer& layer : layers) layer.steps.clear();
  std::vector<uint32_t> earliest(flow.steps.size(), 0);
  double placed = 0;
  double moved = 0;
  for (StepId step = 0; step < flow.steps.size(); ++step) {
    for (const StepId maker : flow.steps[step].before)
      earliest[step] = std::max(earliest[step], earliest[maker]);
    if (layer_of[step] == kNone) continue;
    ++placed;
    if (layer_of[step] < earliest[step]) ++moved;
    earliest[step] = std::max(earliest[step], layer_of[step]);
    layers[earliest[step]].steps.push_back(step);
  }
  std::erase_if(layers, [](const Layer& layer) { return layer.steps.empty(); });
  return moved / std::max(placed, 1.0);
}

/// The share of the model's nodes, or of its matrices if that is more, between the layers' steps.
double coverage(const Flow& flow, const std::vector<Layer>& layers) {
  std::vector<bool> follows(flow.steps.size());
  for (const Layer& layer : layers)
    for (const StepId step : layer.steps) follows[step] = true;
  std::vector<bool> precedes = follows;
  for (StepId step = 0; step < flow.steps.size(); ++step)
    for (const StepId maker : flow.steps[step].before) follows[step] = follows[step] || follows[maker];
  double steps = 0;
  double matrices = 0;
  double all_matrices = 0;
  for (size_t step = flow.steps.size(); step-- > 0;) {
    for (const StepId reader : flow.steps[step].after) precedes[step] = precedes[step] || precedes[reader];
    const bool inside = follows[step] && precedes[step];
    if (inside) ++steps;
    if (flow.steps[step].reads_matrix) ++all_matrices;
    if (flow.steps[step].reads_matrix && inside) ++matrices;
  }
  return std::max(steps / static_cast<double>(flow.steps.size()), matrices / std::max(all_matrices, 1.0));
}

/// Keeps the best evidence so far, and notes why the rest is passed over.
class BestLayers {
 public:
  explicit BestLayers(const Flow& flow) : flow_(flow) {}

  /// Whether this settles it.
  bool consider(std::string_view evidence, std::vector<Layer> layers) {
    constexpr double kMaxMoved = 0.4;
    if (layers.empty()) return false;
    const std::string block = layers.front().block;
    if (put_in_series(flow_, layers) > kMaxMoved || layers.size() < 2) {
      result_.notes.push_back(
          fmt::format("'{}' (by {}): its children take turns instead of running once", block, evidence));
      return false;
    }
    const double share = coverage(flow_, layers);
    if (share < kEnoughCoverage)
      result_.notes.push_back(
          fmt::format("'{}' (by {}) spans only {:.0f}% of the model", block, evidence, 100 * share));
    if (share > best_share_) {
      best_share_ = share;
      result_.found_by = evidence;
      result_.list = std::move(layers);
    }
    return share >= kEnoughCoverage;
  }

  Layers& result() { return result_; }

 private:
  const Flow& flow_;
  Layers result_;
  double best_share_ = kMinCoverage;
};

Layers layers_of_blocks(const Model& model, const Flow& flow, const std::vector<std::string>& blocks) {
  std::vector<std::string> existing;
  std::string missing = blocks.front();
  for (const Evidence evidence : kNamedEvidence) {
    const NameTree tree(model, flow, evidence);
    const auto absent =
        std::ranges::find_if(blocks, [&](const std::string& name) { return !tree.find_family(name); });
    if (absent == blocks.end()) {
      Layers layers{.found_by = std::string(evidence_name(evidence)),
                    .list = children_of_blocks(tree, blocks)};
      put_in_series(flow, layers.list);
      return layers;
    }
    if (absent != blocks.begin()) missing = *absent;
    for (std::string& name : tree.block_names())
      if (existing.size() < 1000 && std::ranges::count(existing, name) == 0)
        existing.push_back(std::move(name));
  }
  fail<PlanError>("the model has no block '{}'{}; its blocks are: {}", missing,
                  suggest(dotted(missing), existing), list_names(existing, 16));
}

}  // namespace

std::vector<Block> Layers::blocks() const {
  std::vector<Block> blocks;
  for (const Layer& layer : list) {
    if (blocks.empty() || blocks.back().name != layer.block) blocks.push_back({.name = layer.block});
    ++blocks.back().count;
  }
  return blocks;
}

std::vector<std::string> Layers::names() const {
  std::vector<std::string> names(list.size());
  std::ranges::transform(list, names.begin(), &Layer::name);
  return names;
}

Layers find_layers(const Model& model, const Flow& flow, const std::vector<std::string>& blocks) {
  if (!blocks.empty()) return layers_of_blocks(model, flow, blocks);
  BestLayers best(flow);
  for (const Evidence evidence : kNamedEvidence) {
    const NameTree tree(model, flow, evidence);
    for (const Numbering numbering : {Numbering::kPlain, Numbering::kSuffixed})
      if (best.consider(evidence_name(evidence), find_named_layers(tree, numbering, best.result().notes)))
        return std::move(best.result());
  }
  best.consider("structure", find_repeats(model, flow));
  return std::move(best.result());
}

}  // namespace onnxsplit
