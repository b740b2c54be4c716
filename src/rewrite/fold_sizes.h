#pragma once

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// Each folds all that the one before it does.
enum class Folding : uint8_t {
  kIfs,
  kIfsAndTopK,  ///< ONNX Runtime refuses to load a TopK whose k it can work out from a static shape
  kSizes,       ///< all small values that follow from constants and static sizes
  kWeights,     ///< even weights that are only converted; not after dividing, where a proof needs the pieces
};

/// By value: whether a runtime may pack it for its reader, if it is a stored matrix. It then rounds
/// otherwise.
std::vector<bool> packed_if_stored(const Graph& graph);

/// Replaces the values that inference knows by constants. Returns whether there was any. The nodes that
/// computed them stay, unused.
bool fold_sizes(Model& model, Folding what, const DimSizes& dims = {});

}  // namespace onnxsplit
