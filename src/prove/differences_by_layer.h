#pragma once

#include "prove/fault.h"

namespace onnxsplit::proof {

/// A fault and its later ones, each with the layer of `source` in which it lies.
std::vector<ModelDifference> differences_by_layer(const Model& source, const Fault& first);

}  // namespace onnxsplit::proof
