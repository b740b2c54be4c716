#pragma once

#include <future>

#include "analysis/timeline.h"

namespace onnxsplit {

/// All that planning knows of a model.
struct ModelAnalysis {
  const Model& model;
  Flow flow;
  Inference shapes;
  Layers layers;
  Traffic traffic;
  Timeline timeline;
  DimSizes dims;
  /// An inference that distrusts declarations. It runs when it is first asked for.
  std::shared_future<Inference> proven_shapes;
  /// Whether its parts fold the arithmetic on sizes. A model whose sizes are open keeps it, since runtimes
  /// fuse ops by those patterns.
  bool folds_sizes = false;
  /// By position: the step belongs with the one before, as two of one piece of a divided weight do.
  std::vector<bool> is_joined = std::vector<bool>(flow.steps.size());

  /// Has `proven_shapes` trust the caches, so that a shard may measure its own in place of the first layer's.
  void trust_caches();
  /// Joins neighbouring steps whose first outputs have one number in `groups`.
  void keep_together(const absl::flat_hash_map<std::string, uint32_t>& groups);
  /// Whether a plan of our own may start a shard at this position.
  [[nodiscard]] bool may_cut_before(size_t position) const {
    return flow.steps[timeline.order[position]].stays_with == kNone && !is_joined[position];
  }

  /// By step: the index of its section in the timeline.
  [[nodiscard]] std::vector<uint32_t> sections_of_steps() const;
  /// "embeddings", the name of a layer, or "head". Empty for a model with no layers.
  [[nodiscard]] std::string section_name(size_t section) const;

  [[nodiscard]] const Node& node_of(StepId step) const { return model.graph.nodes[flow.steps[step].node]; }
  /// The bytes of the distinct weights that these steps read, and of `others`.
  [[nodiscard]] uint64_t weight_bytes(std::span<const StepId> steps, const Ids& others = {}) const;
};

/// For `is_placed`, see `trace_flow`.
ModelAnalysis analyze_model(const Model& model, const std::vector<std::string>& blocks, const DimSizes& dims,
                            const std::vector<bool>& is_placed = {});

}  // namespace onnxsplit
