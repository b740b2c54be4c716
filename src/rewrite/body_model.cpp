#include "rewrite/body_model.h"

#include <algorithm>

#include "rewrite/calls.h"

namespace onnxsplit {
namespace {

/// A model with no graph yet, and with the functions that the node's body may call.
Model model_for(const Model& model, const Node& node) {
  Model body = empty_like(model);
  body.proto->set_ir_version(std::max<int64_t>(body.proto->ir_version(), 4));  // weights need be no inputs
  const auto id = static_cast<NodeId>(&node - model.graph.nodes.data());
  for (const uint32_t callee : called_functions(model, {id}))
    *body.proto->add_functions() = *model.functions[callee].proto;
  return body;
}

void supply(onnx::GraphProto& graph, std::string_view name, const Type& type) {
  // The body's shapes may depend on the values.
  const bool is_stored =
      type.constant != nullptr && type.static_count().value_or(INT64_MAX) <= kMaxTrackedElements;
  if (std::optional<TensorProto> tensor = is_stored ? *type.constant : known_tensor(type)) {
    tensor->set_name(name);
    *graph.add_initializer() = std::move(*tensor);
    return;
  }
  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(name);
  *input.mutable_type() = to_proto(type, [](const Dim&) { return "?"; });
}

}  // namespace

Model subgraph_model(const Model& model, std::span<const Type> types, const Node& node,
                     const Subgraph& subgraph, const std::vector<Type>& inputs) {
  Model body = model_for(model, node);
  onnx::GraphProto& graph = *body.proto->mutable_graph();
  graph = node.attribute(subgraph.attribute)->g();
  graph.clear_input();

  const Graph& inner = subgraph.graph;
  for (size_t i = 0; i < inner.inputs.size(); ++i) {
    const Value& input = inner.values[inner.inputs[i]];
    if (!input.has_weight()) supply(graph, input.name, i < inputs.size() ? inputs[i] : Type());
  }
  for (const ValueId id : inner.outer)
    supply(graph, inner.values[id].name, types[model.graph.find(inner.values[id].name)]);

  index_model(body);
  return body;
}

Model call_model(const Model& model, std::span<const Type> types, const Node& node) {
  const onnx::FunctionProto& function = *model.functions[node.callee].proto;
  Model body = model_for(model, node);
  *body.proto->mutable_opset_import() = function.opset_import();
  onnx::GraphProto& graph = *body.proto->mutable_graph();
  graph = body_of_call(model, node);
  graph.clear_value_info();

  for (int i = 0; i < function.input_size(); ++i)
    supply(graph, function.input(i), node.has_input(i) ? types[node.inputs[i]] : Type());
  // An input that is left out keeps its name where it is an output too.
  for (int i = 0; i < function.output_size(); ++i) graph.mutable_output(i)->set_name(function.output(i));
  index_model(body);
  return body;
}

}  // namespace onnxsplit
