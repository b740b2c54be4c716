#include "offload/device_form.h"

#include <algorithm>

#include "rewrite/editor.h"
#include "rewrite/fold_sizes.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

void store_constant_nodes(Model& model) {
  const Graph& graph = model.graph;
  const auto is_listed = [](const Node& node) {
    return node.is("Constant") && node.attribute("value") == nullptr;
  };
  std::vector<Type> types(graph.values.size());
  if (std::ranges::any_of(graph.nodes, is_listed)) types = infer_shapes(model).types;

  GraphEditor editor(model);
  bool has_stored = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.is("Constant") || node.outputs.size() != 1 || node.outputs[0] == kNone) continue;
    std::optional<TensorProto> value =
        is_listed(node) ? known_tensor(types[node.outputs[0]]) : node.attribute("value")->t();
    if (!value) continue;

    value->set_name(graph.name(node.outputs[0]));
    editor.set_initializer(std::move(*value));
    editor.replace(id, {});
    has_stored = true;
  }
  if (has_stored) editor.commit();
}

/// Exporters store equal weights once, and give the others their names in this way.
void drop_aliases(Model& model) {
  const Graph& graph = model.graph;
  const std::vector<bool> is_packed = packed_if_stored(graph);
  GraphEditor editor(model);
  bool has_dropped = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.is("Identity") || !node.has_input(0) || node.outputs.size() != 1 || node.outputs[0] == kNone)
      continue;
    const TensorProto* weight =
        model.is_input(node.inputs[0]) ? nullptr : graph.values[node.inputs[0]].initializer;
    if (weight == nullptr || (weight->dims_size() > 1 && is_packed[node.outputs[0]])) continue;

    TensorProto alias = *weight;
    alias.set_name(graph.name(node.outputs[0]));
    editor.set_initializer(std::move(alias));
    editor.replace(id, {});
    has_dropped = true;
  }
  if (has_dropped) editor.commit();
}

}  // namespace

bool needs_inlining(const Model& model, const OpList& ops) {
  const auto is_named = [&](const Function& function) {
    const std::string type = op_type_in(function.proto->domain(), function.proto->name());
    return !is_runtimes_domain(function.proto->domain()) &&
           (ops.supported.contains(type) || ops.unsupported.contains(type));
  };
  return !model.functions.empty() && std::ranges::none_of(model.functions, is_named);
}

void store_constants(Model& model) {
  store_constant_nodes(model);
  drop_aliases(model);
}

void declare_known_outputs(Model& model) {
  const Inference shapes = infer_shapes(model);
  for (onnx::ValueInfoProto& output : *model.proto->mutable_graph()->mutable_output()) {
    const Type& type = shapes.type_to_declare(model.graph.find(output.name()));
    if (type.is_declarable() && type.static_count()) *output.mutable_type() = shapes.symbols.spell(type);
  }
}

std::string refusal_of(const Model& model, const Node& node, const OpList& ops) {
  if (ops.names.contains(node.proto->name())) return node.proto->name();

  std::string refused;
  const auto look_at = [&](const Node& inner) {
    if (refused.empty() && !ops.admits(op_type_of(inner))) refused = op_type_of(inner);
  };
  for_each_nested(node, look_at);
  if (!ops.supported.empty()) return refused;

  // Nothing says that the device has an op of a function's name.
  for (const uint32_t callee :
       called_functions(model, {static_cast<NodeId>(&node - model.graph.nodes.data())}))
    for_each_node(model.functions[callee], look_at);
  return refused;
}

std::vector<bool> host_nodes(const Model& model, const OpList& ops) {
  std::vector<bool> is_hosts;
  is_hosts.reserve(model.graph.nodes.size());
  // A DequantizeLinear belongs to its reader's QDQ group.
  for (const Node& node : model.graph.nodes)
    is_hosts.push_back(node.op != "DequantizeLinear" && !refusal_of(model, node, ops).empty());
  return is_hosts;
}

}  // namespace onnxsplit
