#include "rewrite/names.h"

#include <algorithm>

namespace onnxsplit {
namespace {

void rename_if_listed(std::string& name, const Renames& renames) {
  if (const auto found = renames.find(name); found != renames.end()) name = found->second;
}

}  // namespace

std::vector<std::string> names_defined_in(const onnx::GraphProto& graph) {
  std::vector<std::string> names;
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) names.push_back(sparse.values().name());
  for (const auto& node : graph.node())
    std::ranges::remove_copy(node.output(), std::back_inserter(names), "");
  return names;
}

void for_each_subgraph(const onnx::NodeProto& node,
                       const std::function<void(const onnx::GraphProto&)>& visit) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) visit(attribute.g());
    for (const onnx::GraphProto& graph : attribute.graphs()) visit(graph);
  }
}

void edit_each_subgraph(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& edit) {
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) edit(*attribute.mutable_g());
    for (onnx::GraphProto& graph : *attribute.mutable_graphs()) edit(graph);
  }
}

void rename_values(onnx::GraphProto& graph, const Renames& renames) {
  const auto rename = [&](std::string* name) { rename_if_listed(*name, renames); };

  for (auto* infos : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()})
    for (auto& info : *infos) rename(info.mutable_name());
  for (auto& tensor : *graph.mutable_initializer()) rename(tensor.mutable_name());
  for (auto& sparse : *graph.mutable_sparse_initializer()) rename(sparse.mutable_values()->mutable_name());
  for (auto& annotation : *graph.mutable_quantization_annotation()) {
    rename(annotation.mutable_tensor_name());
    for (auto& parameter : *annotation.mutable_quant_parameter_tensor_names())
      rename(parameter.mutable_value());
  }
  for (auto& node : *graph.mutable_node()) rename_values(node, renames);
}

void rename_values(onnx::NodeProto& node, const Renames& renames) {
  for (auto* names : {node.mutable_input(), node.mutable_output()})
    for (std::string& name : *names) rename_if_listed(name, renames);
  for (auto& configuration : *node.mutable_device_configurations())
    for (auto& spec : *configuration.mutable_sharding_spec())
      rename_if_listed(*spec.mutable_tensor_name(), renames);
  edit_each_subgraph(node, [&](onnx::GraphProto& graph) { rename_values(graph, renames); });
}

}  // namespace onnxsplit
