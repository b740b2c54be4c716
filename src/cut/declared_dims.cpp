#include "cut/declared_dims.h"

namespace onnxsplit {
namespace {

using Declarations = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

void edit_declarations(Declarations& infos, const DimEdit& edit) {
  for (onnx::ValueInfoProto& info : infos)
    if (info.has_type()) edit_dims(*info.mutable_type(), edit);
}

void edit_all_but_inputs(onnx::GraphProto& graph, const DimEdit& edit);

void edit_attribute(onnx::AttributeProto& attribute, const DimEdit& edit) {
  const auto edit_subgraph = [&](onnx::GraphProto& graph) {
    edit_declarations(*graph.mutable_input(), edit);
    edit_all_but_inputs(graph, edit);
  };
  if (attribute.has_g()) edit_subgraph(*attribute.mutable_g());
  for (onnx::GraphProto& graph : *attribute.mutable_graphs()) edit_subgraph(graph);

  if (attribute.has_tp()) edit_dims(*attribute.mutable_tp(), edit);
  for (onnx::TypeProto& type : *attribute.mutable_type_protos()) edit_dims(type, edit);
}

void edit_nodes(google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, const DimEdit& edit) {
  for (onnx::NodeProto& node : nodes)
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) edit_attribute(attribute, edit);
}

void edit_all_but_inputs(onnx::GraphProto& graph, const DimEdit& edit) {
  edit_declarations(*graph.mutable_output(), edit);
  edit_declarations(*graph.mutable_value_info(), edit);
  edit_nodes(*graph.mutable_node(), edit);
}

}  // namespace

void edit_dims(onnx::TypeProto& type, const DimEdit& edit) {
  const auto edit_shape = [&](auto& tensor) {
    for (DeclaredDim& dim : *tensor.mutable_shape()->mutable_dim()) edit(dim);
  };
  if (type.tensor_type().has_shape()) edit_shape(*type.mutable_tensor_type());
  if (type.sparse_tensor_type().has_shape()) edit_shape(*type.mutable_sparse_tensor_type());

  if (type.sequence_type().has_elem_type())
    edit_dims(*type.mutable_sequence_type()->mutable_elem_type(), edit);
  if (type.optional_type().has_elem_type())
    edit_dims(*type.mutable_optional_type()->mutable_elem_type(), edit);
  if (type.map_type().has_value_type()) edit_dims(*type.mutable_map_type()->mutable_value_type(), edit);
}

void edit_computed_dims(onnx::ModelProto& model, const DimEdit& edit) {
  edit_all_but_inputs(*model.mutable_graph(), edit);
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    edit_declarations(*function.mutable_value_info(), edit);
    edit_nodes(*function.mutable_node(), edit);
    for (onnx::AttributeProto& fallback : *function.mutable_attribute_proto()) edit_attribute(fallback, edit);
  }
}

void edit_dims(onnx::ModelProto& model, const DimEdit& edit) {
  edit_declarations(*model.mutable_graph()->mutable_input(), edit);
  edit_computed_dims(model, edit);
}

std::set<std::string> dim_params_in(onnx::ModelProto& model) {
  std::set<std::string> params;
  edit_dims(model, [&](const DeclaredDim& dim) {
    if (dim.has_dim_param()) params.insert(dim.dim_param());
  });
  return params;
}

}  // namespace onnxsplit
