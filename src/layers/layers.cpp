// Each kind of evidence proposes a list of layers. We put that list in running order, measure how much of the
// model it accounts for, and take the first that is good enough. A list is not if a branch beside it holds
// over four times its weights, or if its names cover under a quarter of its matrices and later evidence does
// better, as in a GPT-2 that ONNX Runtime has fused.
#include "layers/layers.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "layers/coverage.h"
#include "layers/dependence.h"
#include "layers/named_blocks.h"
#include "layers/ratio.h"
#include "layers/structure.h"

namespace onnxsplit {
namespace {

/// Evidence that spans less of the model is used only if there is none better, and below the minimum not at
/// all.
constexpr double kEnoughSpan = 0.5;
constexpr double kMinSpan = 0.2;
/// Of the layers' steps. More are out of order where the same modules are called again, as in ALBERT.
constexpr double kMaxMovedSteps = 0.4;
/// Names that miss most matrices are leftovers, as in a GPT-2 that ONNX Runtime has fused.
constexpr double kMinNamedMatrices = 0.25;
/// Lighter lists are a side branch or a head, as in a speech model whose trunk has no numbered modules.
constexpr Ratio kMinWeight = {1, 5};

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

bool have_same_names(const std::vector<Layer>& a, const std::vector<Layer>& b) {
  return std::ranges::equal(a, b, {}, &Layer::name, &Layer::name);
}

/// Keeps the best evidence so far, and notes why the rest is passed over.
class BestLayers {
 public:
  BestLayers(const Model& model, const Flow& flow, Edition edition)
      : model_(model), flow_(flow), edition_(edition) {}

  Layers find() && {
    if (!try_names() && best_span_ < kEnoughSpan) consider("structure", find_repeats(model_, flow_));

    // Several kinds of evidence, and both numberings, may pass over the same block.
    std::set<std::string> seen;
    std::erase_if(best_.notes, [&](const std::string& note) { return !seen.insert(note).second; });
    return std::move(best_);
  }

 private:
  bool try_names() {
    for (const Evidence evidence : kNamedEvidence) {
      const NameTree tree(model_, flow_, evidence, edition_);
      for (const Numbering numbering : {Numbering::kPlain, Numbering::kSuffixed})
        if (consider(evidence_name(evidence), find_named_layers(tree, numbering, best_.notes))) return true;
    }
    return false;
  }

  [[nodiscard]] bool misses_trunk(const std::vector<Layer>& layers, const Coverage& coverage) const {
    const uint64_t trunk_bytes = std::max(trunk_bytes_, coverage.bytes_beside);
    if (!kMinWeight.is_reached(coverage.bytes_within, coverage.bytes_within + trunk_bytes)) return true;

    // The search by structure may take the trunk for one more of the light layers, though it runs beside
    // them.
    const auto runs_beside = [&](const Layer& a, const Layer& b) {
      return !depends_on(flow_, b.steps, a.steps);
    };
    return trunk_bytes_ > 0 && std::ranges::adjacent_find(layers, runs_beside) != layers.end();
  }

  /// Whether this settles it.
  bool consider(std::string_view evidence, std::vector<Layer> layers) {
    if (layers.empty()) return false;
    const std::string subject = fmt::format("'{}' (by {})", layers.front().block, evidence);
    if (put_in_series(flow_, layers) > kMaxMovedSteps || layers.size() < 2) {
      best_.notes.push_back(subject + ": its children take turns instead of running once");
      return false;
    }

    Coverage coverage = measure_coverage(model_, flow_, layers);
    if (edition_ == Edition::kFirst) coverage = {.span = coverage.span};
    if (misses_trunk(layers, coverage)) {
      trunk_bytes_ = std::max(trunk_bytes_, coverage.bytes_beside);
      best_.notes.push_back(subject + ": a branch that runs beside it holds most of the weights");
      return false;
    }
    if (coverage.span < kEnoughSpan)
      best_.notes.push_back(fmt::format("{} spans only {:.0f}% of the model", subject, 100 * coverage.span));

    const bool settles = coverage.span >= kEnoughSpan && coverage.named_matrices >= kMinNamedMatrices;
    if (best_span_ >= kEnoughSpan) {
      // The best so far misses its matrices. It stays if its names are the same: a stored plan could not say
      // which of the two it means.
      if (!settles || have_same_names(best_.list, layers)) return settles;
      best_.notes.push_back(fmt::format("'{}' (by {}): the names leave out most of its weight matrices",
                                        best_.list.front().block, best_.found_by));
    } else if (coverage.span <= best_span_) {
      return false;
    }

    best_span_ = coverage.span;
    best_.found_by = evidence;
    best_.list = std::move(layers);
    return settles;
  }

  const Model& model_;
  const Flow& flow_;
  Edition edition_;
  Layers best_;
  double best_span_ = kMinSpan;
  uint64_t trunk_bytes_ = 0;  // once a heavy trunk is seen, all later evidence is weighed against it
};

Layers layers_of_blocks(const Model& model, const Flow& flow, const std::vector<std::string>& blocks,
                        Edition edition) {
  constexpr size_t kMaxSuggestions = 1000;
  std::vector<std::string> existing;
  std::string missing = blocks.front();
  for (const Evidence evidence : kNamedEvidence) {
    const NameTree tree(model, flow, evidence, edition);
    const auto absent =
        std::ranges::find_if(blocks, [&](const std::string& name) { return !tree.find_family(name); });
    if (absent == blocks.end()) {
      Layers layers{.found_by = std::string(evidence_name(evidence)),
                    .list = children_of_blocks(tree, blocks),
                    .given_blocks = blocks};
      put_in_series(flow, layers.list);
      return layers;
    }

    if (absent != blocks.begin()) missing = *absent;
    for (std::string& name : tree.block_names())
      if (existing.size() < kMaxSuggestions && std::ranges::count(existing, name) == 0)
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

Layers find_layers(const Model& model, const Flow& flow, const std::vector<std::string>& blocks,
                   Edition edition) {
  return blocks.empty() ? BestLayers(model, flow, edition).find()
                        : layers_of_blocks(model, flow, blocks, edition);
}

}  // namespace onnxsplit
