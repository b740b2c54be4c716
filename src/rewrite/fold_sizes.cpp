#include "rewrite/fold_sizes.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <array>

#include "rewrite/editor.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

/// Before this opset, a Constant holds only floats.
constexpr int kIntegerConstantsOpset = 9;

/// By node: whether it is wanted, has such a node in a subgraph, or calls a function while one of them has.
std::vector<bool> nodes_holding(const Model& model, const auto& is_wanted) {
  bool is_in_function = false;
  for (const Function& function : model.functions)
    for_each_node(function, [&](const Node& node) { is_in_function |= is_wanted(node); });

  std::vector<bool> holds;
  for (const Node& outer : model.graph.nodes) {
    bool found = false;
    for_each_nested(outer, [&](const Node& node) {
      found |= is_wanted(node) || (is_in_function && node.callee != kNone);
    });
    holds.push_back(found);
  }
  return holds;
}

/// By node: whether it holds a Shape or a Size, or reads from one that does at any remove.
std::vector<bool> nodes_after_sizes(const Model& model) {
  const Graph& graph = model.graph;
  std::vector<bool> is_after =
      nodes_holding(model, [](const Node& node) { return node.is("Shape") || node.is("Size"); });
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    is_after[id] = is_after[id] || std::ranges::any_of(graph.nodes[id].reads, [&](ValueId read) {
                     return graph.values[read].producer != kNone && is_after[graph.values[read].producer];
                   });
  }
  return is_after;
}

/// By node: whether it computes something new from constants alone.
std::vector<bool> nodes_on_constants(const Model& model, Folding what) {
  const Graph& graph = model.graph;
  std::vector<bool> is_constant(graph.nodes.size());
  std::vector<bool> is_weight(graph.nodes.size());
  std::vector<bool> computes(graph.nodes.size());
  const auto holds = [&](const std::vector<bool>& of_node, ValueId id) {
    return graph.values[id].producer == kNone ? !model.is_input(id) : of_node[graph.values[id].producer];
  };

  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const bool converts =
        node.is("Identity") || node.is("Cast") || node.is("Transpose") || node.is("Reshape");
    is_constant[id] = std::ranges::all_of(node.reads, [&](ValueId read) { return holds(is_constant, read); });
    is_weight[id] =
        what < Folding::kWeights && converts && node.has_input(0) && holds(is_weight, node.inputs[0]);
    computes[id] = is_constant[id] && !is_weight[id] && !node.is("Constant");
  }
  return computes;
}

/// By node: whether it gives something to a node that holds a TopK.
std::vector<bool> nodes_before_top_k(const Model& model) {
  const Graph& graph = model.graph;
  const std::vector<bool> has_top_k = nodes_holding(model, [](const Node& node) { return node.is("TopK"); });
  std::vector<bool> is_before(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!has_top_k[id]) continue;
    for (const ValueId read : graph.nodes[id].reads)
      if (graph.values[read].producer != kNone) is_before[graph.values[read].producer] = true;
  }
  return is_before;
}

/// A named tensor for each output, or nothing unless all are known.
std::vector<TensorProto> known_outputs(const Graph& graph, const Node& node, const Inference& shapes,
                                       const std::vector<bool>& is_packed) {
  std::vector<TensorProto> values;
  for (const ValueId output : node.outputs) {
    if (output == kNone) continue;
    std::optional<TensorProto> value = known_tensor(shapes.types[output]);
    if (!value || (is_real(value->data_type()) && value->dims_size() > 1 && is_packed[output])) return {};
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

std::vector<bool> packed_if_stored(const Graph& graph) {
  constexpr auto kPackingOps =
      std::to_array<std::string_view>({"MatMul", "Gemm", "ConvTranspose", "LSTM", "GRU", "RNN"});
  std::vector<bool> is_packed(graph.values.size());
  for (const Node& node : graph.nodes)
    if (!node.is_standard || !node.subgraphs.empty() || std::ranges::count(kPackingOps, node.op) > 0)
      for (const ValueId id : node.reads) is_packed[id] = true;
  return is_packed;
}

bool fold_sizes(Model& model, Folding what, const DimSizes& dims) {
  const Graph& graph = model.graph;
  std::vector<bool> is_wanted = nodes_after_sizes(model);
  const bool is_for_top_k = what < Folding::kSizes;
  const std::vector<bool> others = is_for_top_k ? nodes_before_top_k(model) : nodes_on_constants(model, what);
  for (NodeId id = 0; id < graph.nodes.size(); ++id)
    is_wanted[id] = is_for_top_k ? is_wanted[id] && others[id] : is_wanted[id] || others[id];
  if (std::ranges::count(is_wanted, true) == 0) return false;

  const Inference shapes = infer_shapes(model, {.dims = dims, .distrust_declarations = true});
  const bool has_constants = opset_version(model.proto->opset_import(), "") >= kIntegerConstantsOpset;
  const std::vector<bool> is_packed = packed_if_stored(graph);
  GraphEditor editor(model);
  bool has_folded = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!is_wanted[id]) continue;
    std::vector<TensorProto> values = known_outputs(graph, graph.nodes[id], shapes, is_packed);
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
