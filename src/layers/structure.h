#pragma once

#include "layers/layers.h"

namespace onnxsplit {

/// The layers that the graph's repeating structure shows, in running order, or none.
std::vector<Layer> find_repeats(const Model& model, const Flow& flow);

}  // namespace onnxsplit
