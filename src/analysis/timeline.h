#pragma once

#include "analysis/traffic.h"
#include "layers/layers.h"

namespace onnxsplit {

/// Positions in the timeline, in rising order. A cut at a position falls just before the step there.
using Positions = std::vector<size_t>;

/// A range of the timeline.
struct StepRange {
  size_t begin = 0;
  size_t end = 0;
  [[nodiscard]] bool empty() const { return begin == end; }
};

/// From one of these starts to the next, or to `end`.
inline StepRange range_at(const Positions& starts, size_t index, size_t end) {
  return {.begin = starts[index], .end = index + 1 < starts.size() ? starts[index + 1] : end};
}

/// All steps in one running order: what precedes the layers, each layer in turn, and what follows them.
/// Every plan that we choose ourselves is a list of cuts in this order.
struct Timeline {
  std::vector<StepId> order;
  std::vector<size_t> position;  ///< by step
  /// The embeddings, each layer, and the head. With no layers, everything is in the first.
  std::vector<StepRange> sections;
  /// The same, before the first and the last layer take in the unnamed products next to them. A plan's
  /// entries refer to these, so that a stored plan keeps its meaning.
  std::vector<StepRange> named_sections;

  [[nodiscard]] std::span<const StepId> steps(const StepRange& range) const {
    return std::span(order).subspan(range.begin, range.end - range.begin);
  }
  [[nodiscard]] const StepRange& embeddings() const { return sections.front(); }
  [[nodiscard]] const StepRange& layer(size_t index) const { return sections[index + 1]; }
  [[nodiscard]] const StepRange& head() const { return sections.back(); }
};

Timeline order_steps(const Model& model, const Flow& flow, const Traffic& traffic, const Layers& layers);

}  // namespace onnxsplit
