// Each round replaces the calls that are in the main graph now. What comes out of a call is named after it,
// so that layers are found by name as in any other model:
//
//   h = Block(x)  y = Block(h)      become      Block_0/MatMul  Block_0/Relu  Block_1/MatMul  Block_1/Relu
//
// Manifests hold these names, so the way in which they are made must not change.
#include "rewrite/inline_functions.h"

#include <numeric>

#include "base/messages.h"
#include "model/limits.h"
#include "rewrite/calls.h"
#include "rewrite/editor.h"

namespace onnxsplit {
namespace {

/// Each node's name. For one that has none, its op, with a number if others have that op too.
std::vector<std::string> node_labels(const std::vector<const onnx::NodeProto*>& nodes) {
  absl::flat_hash_map<std::string_view, size_t> totals;
  for (const onnx::NodeProto* node : nodes) ++totals[node->op_type()];

  absl::flat_hash_map<std::string_view, size_t> seen;
  std::vector<std::string> labels;
  for (const onnx::NodeProto* node : nodes) {
    const std::string& op = node->op_type();
    const size_t number = seen[op]++;
    if (!node->name().empty())
      labels.push_back(node->name());
    else
      labels.push_back(totals[op] == 1 ? op : fmt::format("{}_{}", op, number));
  }
  return labels;
}

std::string scoped_name(std::string_view scope, std::string_view name) {
  return fmt::format("{}{}{}", scope, scope.empty() || name.starts_with('/') ? "" : "/", name);
}

bool holds_large_tensor(const Function& function) {
  bool found = false;
  for_each_tensor(*function.proto,
                  [&](const TensorProto& tensor) { found |= tensor_bytes(tensor) >= kMinPayloadBytes; });
  return found;
}

/// The call's own names for the function's inputs and outputs, and new ones for all else that it defines.
Renames names_at_call(const Model& model, const Node& call, std::string_view scope, GraphEditor& editor) {
  const Function& function = model.functions[call.callee];
  Renames renames;
  for (int i = 0; i < function.proto->input_size(); ++i)
    renames[function.proto->input(i)] = i < call.proto->input_size() ? call.proto->input(i) : "";
  for (int i = 0; i < call.proto->output_size(); ++i)
    if (!call.proto->output(i).empty()) renames.try_emplace(function.proto->output(i), call.proto->output(i));

  const auto name_values = [&](const Graph& graph) {
    for (const Value& value : graph.values)
      if (!renames.contains(value.name))
        renames[value.name] = editor.unique_name(scoped_name(scope, value.name));
  };
  name_values(function.body);
  for_each_node(function, [&](const Node& node) {
    for (const Subgraph& subgraph : node.subgraphs) name_values(subgraph.graph);
  });
  return renames;
}

/// A function's symbols may mean other sizes at each call, and others again in the main graph.
void forget_symbols(onnx::TypeProto& type) {
  if (type.has_sequence_type()) forget_symbols(*type.mutable_sequence_type()->mutable_elem_type());
  if (type.has_optional_type()) forget_symbols(*type.mutable_optional_type()->mutable_elem_type());
  if (!type.tensor_type().has_shape()) return;
  for (auto& dim : *type.mutable_tensor_type()->mutable_shape()->mutable_dim()) dim.clear_dim_param();
}

/// They may be all that is known of what a custom op gives.
void keep_stored_types(const Model& model, const Node& call, const onnx::GraphProto& body,
                       GraphEditor& editor) {
  const Function& function = model.functions[call.callee];
  for (int i = 0; i < body.value_info_size(); ++i) {
    const ValueId inner = function.body.find(function.proto->value_info(i).name());
    if (inner == kNone || function.body.values[inner].producer == kNone) continue;

    onnx::ValueInfoProto info = body.value_info(i);
    const ValueId outer = model.graph.find(info.name());
    if (outer != kNone &&
        (model.graph.values[outer].stored != nullptr || model.graph.values[outer].output != nullptr))
      continue;
    forget_symbols(*info.mutable_type());
    editor.describe(std::move(info));
  }
}

void inline_call(const Model& model, NodeId id, std::string_view scope, GraphEditor& editor) {
  const Node& call = model.graph.nodes[id];
  onnx::GraphProto body = body_of_call(model, call, names_at_call(model, call, scope, editor));

  const std::vector<std::string> labels =
      node_labels({body.node().pointer_begin(), body.node().pointer_end()});
  for (int i = 0; i < body.node_size() && !scope.empty(); ++i)
    body.mutable_node(i)->set_name(scoped_name(scope, labels[i]));

  // An output that is an input, or another output too, has no node of its own.
  for (int i = 0; i < call.proto->output_size(); ++i)
    if (const std::string& name = call.proto->output(i); !name.empty() && body.output(i).name() != name)
      *body.add_node() = identity_node(body.output(i).name(), name);

  keep_stored_types(model, call, body, editor);
  editor.replace(id, {body.node().begin(), body.node().end()});
}

void import_opsets(onnx::ModelProto& model, const onnx::FunctionProto& function) {
  for (const onnx::OperatorSetIdProto& import : function.opset_import())
    if (opset_version(model.opset_import(), import.domain()) == 0) *model.add_opset_import() = import;
}

bool inline_outermost(Model& model, const Observer& observer) {
  std::vector<const onnx::NodeProto*> protos;
  std::vector<size_t> calls(model.functions.size());
  for (const Node& node : model.graph.nodes) {
    protos.push_back(node.proto);
    if (node.callee != kNone) ++calls[node.callee];
  }
  // A call that is the whole graph has nothing to be told apart from.
  const std::vector<std::string> scopes =
      protos.size() == 1 ? std::vector<std::string>(1) : node_labels(protos);

  GraphEditor editor(model);
  bool has_inlined = false;
  for (NodeId id = 0; id < model.graph.nodes.size(); ++id) {
    const Node& node = model.graph.nodes[id];
    if (node.callee == kNone || !why_not_inlined(model, node).empty()) continue;
    // A shard holds a function's tensors once, but would hold those of each inlined call.
    const Function& function = model.functions[node.callee];
    if (calls[node.callee] > 1 && holds_large_tensor(function)) continue;

    explain(observer, fmt::format("replacing {} by its function's nodes", describe_node(*node.proto)));
    import_opsets(*model.proto, *function.proto);
    inline_call(model, id, scopes[id], editor);
    has_inlined = true;
  }
  if (has_inlined) editor.commit();
  return has_inlined;
}

}  // namespace

bool inline_functions(Model& model, const Observer& observer) {
  bool has_inlined = false;
  while (inline_outermost(model, observer)) has_inlined = true;
  if (!has_inlined) return false;

  std::vector<NodeId> all(model.graph.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  remove_uncalled_functions(model, all);
  index_model(model);
  return true;
}

}  // namespace onnxsplit
