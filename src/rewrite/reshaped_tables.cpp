// The bytes stay where they are. Only lookups may read the result: a runtime packs a product's operand once
// it is a weight, and may then round otherwise.
#include "rewrite/reshaped_tables.h"

#include <algorithm>

#include "rewrite/editor.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

/// Those whose weight nothing else reads, so that it is still stored once.
std::vector<NodeId> reshapes_of_tables(const Model& model) {
  const Graph& graph = model.graph;
  std::vector<size_t> reads(graph.values.size());
  std::vector<size_t> lookups(graph.values.size());
  for (const ValueId id : graph.outputs) ++reads[id];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.reads) ++reads[id];
    if (node.op == "GatherBlockQuantized" && node.has_input(0)) ++lookups[node.inputs[0]];
  }

  std::vector<NodeId> reshapes;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.is("Reshape") || node.inputs.empty() || node.outputs.size() != 1) continue;
    const ValueId weight = node.inputs[0];
    const ValueId table = node.outputs[0];
    if (weight != kNone && table != kNone && graph.values[weight].initializer != nullptr &&
        !model.is_input(weight) && reads[weight] == 1 && lookups[table] > 0 && lookups[table] == reads[table])
      reshapes.push_back(id);
  }
  return reshapes;
}

}  // namespace

bool store_reshaped_tables(Model& model) {
  const std::vector<NodeId> reshapes = reshapes_of_tables(model);
  if (reshapes.empty()) return false;

  const Graph& graph = model.graph;
  const Inference shapes = infer_shapes(model, {.distrust_declarations = true});
  GraphEditor editor(model);
  bool has_stored = false;
  for (const NodeId id : reshapes) {
    const Node& node = graph.nodes[id];
    const std::optional<Shape>& shape = shapes.types[node.outputs[0]].shape;
    const std::optional<std::vector<int64_t>> dims = shape ? constants_of(*shape) : std::nullopt;
    if (!dims) continue;

    TensorProto table = *graph.values[node.inputs[0]].initializer;
    table.set_name(graph.name(node.outputs[0]));
    table.mutable_dims()->Assign(dims->begin(), dims->end());
    editor.set_initializer(std::move(table));
    editor.replace(id, {});
    has_stored = true;
  }
  if (has_stored) editor.commit();
  return has_stored;
}

}  // namespace onnxsplit
