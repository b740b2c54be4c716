#pragma once

#include <span>

#include "model/model.h"
#include "shapes/type.h"

// The body of a node as a model of its own, so that its shapes can be inferred for one visit. `types` are
// those of the values in the graph of `model`, which holds the node.
namespace onnxsplit {

/// One of a node's subgraphs, whose own inputs have the types in `inputs`.
Model subgraph_model(const Model& model, std::span<const Type> types, const Node& node,
                     const Subgraph& subgraph, const std::vector<Type>& inputs);

/// The function that a node calls, with the node's attributes filled in.
Model call_model(const Model& model, std::span<const Type> types, const Node& node);

}  // namespace onnxsplit
