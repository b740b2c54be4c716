#pragma once

#include "layers/layers.h"

namespace onnxsplit {

/// How well a list of layers accounts for a model. A step is within the
/// layers if it lies on a path from one of their steps to another.
struct Coverage {
  /// The share of the model's steps, or of its matrices if that is more: those within the layers.
  double span = 0;
  /// The share of the matrices within the layers that the evidence itself puts in a layer.
  double named_matrices = 1;
  /// The weights of the products within the layers, and of those in branches that run beside them.
  uint64_t bytes_within = 0;
  uint64_t bytes_beside = 0;
};

Coverage measure_coverage(const Model& model, const Flow& flow, const std::vector<Layer>& layers);

}  // namespace onnxsplit
