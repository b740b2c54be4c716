#include "rewrite/fold_sizes.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>

#include "rewrite/editor.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

/// Before this opset, a Constant holds only floats.
constexpr int kIntegerConstantsOpset = 9;

/// By node: whether it is a Shape or a Size, or reads from one at any remove.
std::vector<bool> nodes_after_sizes(const Graph& graph) {
  std::vector<bool> is_after(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    is_after[id] = node.is("Shape") || node.is("Size") || std::ranges::any_of(node.reads, [&](ValueId read) {
                     return graph.values[read].producer != kNone && is_after[graph.values[read].producer];
                   });
  }
  return is_after;
}

/// By node: whether it gives the k of a TopK, or something that a subgraph with a TopK reads.
std::vector<bool> nodes_before_top_k(const Graph& graph) {
  std::vector<bool> is_before(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    bool has_top_k = false;
    for_each_nested(node, [&](const Node& inner) { has_top_k |= inner.is("TopK"); });
    if (!has_top_k) continue;
    for (const ValueId read : node.reads)
      if (graph.values[read].producer != kNone) is_before[graph.values[read].producer] = true;
  }
  return is_before;
}

/// Floats are left to the runtime, so that they round as it rounds them.
std::optional<TensorProto> known_value(const Type& type) {
  if (!type.contents || (!is_integer(type.element) && type.element != TensorProto::BOOL)) return std::nullopt;
  Shape elements;
  for (const Element& element : *type.contents) elements.push_back(element.value);

  const std::optional<std::vector<int64_t>> values = constants_of(elements);
  const std::optional<std::vector<int64_t>> dims = type.shape ? constants_of(*type.shape) : std::nullopt;
  return values && dims ? std::optional(integer_tensor(type.element, *dims, *values)) : std::nullopt;
}

/// A named tensor for each output, or nothing unless all are known.
std::vector<TensorProto> known_outputs(const Graph& graph, const Node& node, const Inference& shapes) {
  std::vector<TensorProto> values;
  for (const ValueId output : node.outputs) {
    if (output == kNone) continue;
    std::optional<TensorProto> value = known_value(shapes.types[output]);
    if (!value) return {};
    values.emplace_back(std::move(*value)).set_name(graph.name(output));
  }
  return values;
}

onnx::NodeProto constant_node(const onnx::NodeProto& replaced, TensorProto value) {
  onnx::NodeProto node;
  node.set_op_type("Constant");
  if (!replaced.name().empty()) node.set_name(replaced.name());
  node.add_output(value.name());
  value.clear_name();
  *node.add_attribute() = onnx::MakeAttribute("value", std::move(value));
  return node;
}

}  // namespace

bool fold_sizes(Model& model, SizesToFold which) {
  const Graph& graph = model.graph;
  std::vector<bool> is_wanted = nodes_after_sizes(graph);
  if (which == SizesToFold::kOfTopK) {
    const std::vector<bool> is_before = nodes_before_top_k(graph);
    for (NodeId id = 0; id < graph.nodes.size(); ++id) is_wanted[id] = is_wanted[id] && is_before[id];
  }
  if (std::ranges::count(is_wanted, true) == 0) return false;

  const Inference shapes = infer_shapes(model, {.distrust_declarations = true});
  const bool has_constants = opset_version(model.proto->opset_import(), "") >= kIntegerConstantsOpset;
  GraphEditor editor(model);
  bool has_folded = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!is_wanted[id]) continue;
    std::vector<TensorProto> values = known_outputs(graph, graph.nodes[id], shapes);
    if (values.empty()) continue;

    std::vector<onnx::NodeProto> constants;
    for (TensorProto& value : values) {
      if (has_constants)
        constants.push_back(constant_node(*graph.nodes[id].proto, std::move(value)));
      else
        editor.set_initializer(std::move(value));
    }
    editor.replace(id, std::move(constants));
    has_folded = true;
  }
  if (has_folded) editor.commit();
  return has_folded;
}

}  // namespace onnxsplit
