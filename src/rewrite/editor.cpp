#include "rewrite/editor.h"

#include <algorithm>

namespace onnxsplit {
namespace {

void count_names(const onnx::GraphProto& graph, int change, absl::flat_hash_map<std::string, int>& counts) {
  for (const std::string& name : names_defined_in(graph)) counts[name] += change;
  for (const onnx::NodeProto& node : graph.node())
    for_each_subgraph(node, [&](const onnx::GraphProto& inner) { count_names(inner, change, counts); });
}

/// Up to IR 3, each weight is listed as an input too.
void list_as_input(const TensorProto& weight, onnx::GraphProto& graph) {
  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(weight.name());
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(weight.data_type());
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const int64_t size : weight.dims()) shape.add_dim()->set_dim_value(size);
}

}  // namespace

GraphEditor::NameCounts& GraphEditor::value_names() {
  if (!value_names_) count_names(model_.proto->graph(), 1, value_names_.emplace());
  return *value_names_;
}

std::string GraphEditor::unique_name(std::string wanted) {
  while (value_names()[wanted] > 0) wanted += '_';
  ++value_names()[wanted];
  return wanted;
}

void GraphEditor::replace(NodeId id, std::vector<onnx::NodeProto> nodes) {
  replacements_[id] = std::move(nodes);
}

/// The renames after which `body` gives the node's own outputs, and defines no name that is defined
/// elsewhere.
Renames GraphEditor::names_to_fit(const onnx::NodeProto& node, const onnx::GraphProto& body) {
  absl::flat_hash_set<std::string_view> computed;
  for (const auto& inner : body.node()) computed.insert(inner.output().begin(), inner.output().end());
  Renames renames;
  for (int i = 0; i < body.output_size(); ++i)
    if (computed.contains(body.output(i).name()) && !node.output(i).empty())
      renames.try_emplace(body.output(i).name(), node.output(i));

  // The node's outputs were not in scope inside it, so a graph at any depth may have used their names.
  NameCounts inside;
  count_names(body, 1, inside);
  std::vector<std::string> may_clash = names_defined_in(body);
  std::ranges::copy_if(node.output(), std::back_inserter(may_clash),
                       [&](const std::string& name) { return inside[name] > 0; });

  for (const std::string& name : may_clash) {
    if (value_names()[name] == 0) continue;
    std::string unique = name;
    while (value_names()[unique] > 0 || inside[unique] > 0) unique += '_';
    ++inside[unique];
    renames.try_emplace(name, unique);
  }
  return renames;
}

void GraphEditor::inline_graph(NodeId id, onnx::GraphProto body) {
  const onnx::NodeProto& node = *model_.graph.nodes[id].proto;
  for_each_subgraph(node, [&](const onnx::GraphProto& dropped) { count_names(dropped, -1, value_names()); });
  rename_values(body, names_to_fit(node, body));

  for (int i = 0; i < body.output_size(); ++i)
    if (body.output(i).name() != node.output(i) && !node.output(i).empty())
      *body.add_node() = identity_node(body.output(i).name(), node.output(i));
  count_names(body, 1, value_names());

  replace(id, {body.node().begin(), body.node().end()});
  added_.mutable_initializer()->MergeFrom(body.initializer());
  added_.mutable_sparse_initializer()->MergeFrom(body.sparse_initializer());
  added_.mutable_value_info()->MergeFrom(body.value_info());
  added_.mutable_quantization_annotation()->MergeFrom(body.quantization_annotation());
}

void GraphEditor::set_initializer(TensorProto tensor) { *added_.add_initializer() = std::move(tensor); }

void GraphEditor::describe(onnx::ValueInfoProto info) { *added_.add_value_info() = std::move(info); }

void GraphEditor::rename_value(ValueId id, std::string name) {
  renames_[model_.graph.name(id)] = std::move(name);
  renamed_values_.insert(id);
}

void GraphEditor::rename_node(NodeId id, std::string name) { node_renames_[id] = std::move(name); }

/// A node may be borrowed from another model, so one that changes is copied first.
std::vector<onnx::NodeProto*> GraphEditor::edited_nodes() {
  const std::vector<Node>& nodes = model_.graph.nodes;
  absl::flat_hash_set<std::string_view> node_names;  // ONNX Runtime refuses two nodes of one name in a graph
  for (NodeId id = 0; id < nodes.size() && !replacements_.empty(); ++id)
    if (!replacements_.contains(id))
      node_names.insert(node_renames_.contains(id) ? node_renames_.at(id) : nodes[id].proto->name());

  std::vector<onnx::NodeProto*> edited;
  const auto add_copy = [&](const onnx::NodeProto& node) {
    edited.push_back(google::protobuf::Arena::Create<onnx::NodeProto>(model_.arena.get(), node));
    rename_values(*edited.back(), renames_);
  };
  const auto is_renamed = [&](ValueId id) { return renamed_values_.contains(id); };

  for (NodeId id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    if (const auto replacement = replacements_.find(id); replacement != replacements_.end()) {
      for (onnx::NodeProto& added : replacement->second) {
        while (node_names.contains(added.name()) && !added.name().empty()) *added.mutable_name() += '_';
        node_names.insert(added.name());
        add_copy(added);
      }
    } else if (node_renames_.contains(id) || std::ranges::any_of(node.reads, is_renamed) ||
               std::ranges::any_of(node.outputs, is_renamed)) {
      add_copy(*node.proto);
      if (node_renames_.contains(id)) edited.back()->set_name(node_renames_.at(id));
    } else {
      edited.push_back(const_cast<onnx::NodeProto*>(node.proto));
    }
  }
  return edited;
}

void GraphEditor::commit_weights(onnx::GraphProto& graph) {
  absl::flat_hash_set<std::string_view> names;
  for (const TensorProto& weight : added_.initializer()) names.insert(weight.name());
  const auto is_replaced = [&](const auto& item) { return names.contains(item.name()); };
  erase_fields_if(*graph.mutable_input(), is_replaced);
  erase_fields_if(*graph.mutable_initializer(), is_replaced);

  if (model_.proto->ir_version() < 4)
    for (const TensorProto& weight : added_.initializer()) list_as_input(weight, graph);
  graph.MergeFrom(added_);
}

void GraphEditor::commit() {
  onnx::GraphProto& graph = *model_.proto->mutable_graph();
  const std::vector<onnx::NodeProto*> nodes = edited_nodes();
  graph.mutable_node()->UnsafeArenaExtractSubrange(0, graph.node_size(), nullptr);
  commit_weights(graph);
  if (!renames_.empty()) rename_values(graph, renames_);
  for (onnx::NodeProto* node : nodes) graph.mutable_node()->UnsafeArenaAddAllocated(node);
  index_model(model_);
}

onnx::NodeProto identity_node(const std::string& input, const std::string& output) {
  onnx::NodeProto node;
  node.set_op_type("Identity");
  node.add_input(input);
  node.add_output(output);
  return node;
}

void remove_uncalled_functions(Model& model, const std::vector<NodeId>& nodes) {
  absl::flat_hash_set<const onnx::FunctionProto*> called;
  for (const uint32_t callee : called_functions(model, nodes)) called.insert(model.functions[callee].proto);
  erase_fields_if(*model.proto->mutable_functions(),
                  [&](const auto& function) { return !called.contains(&function); });
}

void remove_unused(Model& model, UnusedInputs inputs) {
  const Graph& index = model.graph;
  std::vector<bool> is_needed(index.values.size());
  for (const ValueId id : index.outputs) is_needed[id] = true;

  std::vector<NodeId> live;
  absl::flat_hash_set<const onnx::NodeProto*> live_protos;
  for (NodeId id = index.nodes.size(); id-- > 0;) {
    const Node& node = index.nodes[id];
    if (std::ranges::none_of(node.outputs,
                             [&](ValueId output) { return output != kNone && is_needed[output]; }))
      continue;
    live.push_back(id);
    live_protos.insert(node.proto);
    for (const Ids* values : {&node.reads, &node.outputs})
      for (const ValueId value : *values)
        if (value != kNone) is_needed[value] = true;
  }

  // Names are copied, since the protos that the index points into are about to change.
  absl::flat_hash_set<std::string> kept;
  for (ValueId id = 0; id < is_needed.size(); ++id)
    if (is_needed[id] || (inputs == UnusedInputs::kKeep && model.is_input(id))) kept.insert(index.name(id));
  remove_uncalled_functions(model, live);

  onnx::GraphProto& graph = *model.proto->mutable_graph();
  erase_fields_if(*graph.mutable_quantization_annotation(),
                  [&](const auto& annotation) { return !kept.contains(annotation.tensor_name()); });
  for (const onnx::TensorAnnotation& annotation : graph.quantization_annotation())
    for (const auto& parameter : annotation.quant_parameter_tensor_names()) kept.insert(parameter.value());

  const auto is_unused = [&](const auto& item) { return !kept.contains(item.name()); };
  erase_fields_if(*graph.mutable_node(), [&](const auto& node) { return !live_protos.contains(&node); });
  erase_fields_if(*graph.mutable_input(), is_unused);
  erase_fields_if(*graph.mutable_initializer(), is_unused);
  erase_fields_if(*graph.mutable_sparse_initializer(),
                  [&](const auto& sparse) { return is_unused(sparse.values()); });
  erase_fields_if(*graph.mutable_value_info(), is_unused);
  index_model(model);
}

}  // namespace onnxsplit
