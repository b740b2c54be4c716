#pragma once

#include "shapes/inference.h"

namespace onnxsplit {

/// A node of the graph that cannot run with these shapes, and why. Empty if none is found.
std::string find_misfit(const Graph& graph, const Inference& shapes);

}  // namespace onnxsplit
