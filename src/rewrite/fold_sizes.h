#pragma once

#include "model/model.h"

namespace onnxsplit {

enum class SizesToFold : uint8_t {
  kAll,
  /// ONNX Runtime refuses to load a TopK whose k it can work out from a static shape.
  kOfTopK,
};

/// Replaces what is computed from static sizes by constants. Returns whether there was any.
/// The nodes that computed them stay, unused.
bool fold_sizes(Model& model, SizesToFold which);

}  // namespace onnxsplit
