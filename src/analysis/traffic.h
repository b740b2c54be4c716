#pragma once

#include <span>

#include "model/flow.h"
#include "shapes/inference.h"

namespace onnxsplit {

/// The size that stands in for a symbolic dimension when tensors are compared. A batch counts as 1.
inline constexpr int64_t kNominalSize = 128;

/// What it costs for each value to cross a cut.
struct Traffic {
  std::vector<uint64_t> bytes;  ///< by value, at nominal sizes; prohibitive where the type is unknown
  /// By step: it computes a few numbers from sizes alone, so a shard may be able to do the same.
  std::vector<bool> is_shape_operand;
};

Traffic measure_traffic(const Model& model, const Flow& flow, const Inference& shapes);

/// Whether a node reads only the shape of its input.
bool only_measures(const Node& node);

/// The weights that count towards a shard's size for this step.
std::span<const WeightId> charged_weights(const Flow& flow, const Traffic& traffic, StepId step);

}  // namespace onnxsplit
