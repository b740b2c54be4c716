#pragma once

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

  [[nodiscard]] const Node& node_of(StepId step) const { return model.graph.nodes[flow.steps[step].node]; }
  /// The bytes of the distinct weights that these steps read, and of `others`.
  [[nodiscard]] uint64_t weight_bytes(std::span<const StepId> steps, const Ids& others = {}) const;
};

ModelAnalysis analyze_model(const Model& model, const std::vector<std::string>& blocks, const DimSizes& dims);

}  // namespace onnxsplit
