#include "prove/node_form.h"

#include <algorithm>
#include <bit>

#include "base/messages.h"
#include "shapes/type.h"

namespace onnxsplit::proof {

std::string plain_type(const onnx::ValueInfoProto* declared) {
  const Type type = from_proto(declared->type(), [](const std::string&) { return Dim(); });
  return describe_type(describe_tensor("", to_proto(type, [](const Dim&) { return "?"; })));
}

std::string encode_attribute(const onnx::AttributeProto& attribute) {
  onnx::AttributeProto plain;
  plain.set_type(attribute.type());

  // One writer stores a zero, and another leaves it out.
  if (std::bit_cast<uint32_t>(attribute.f()) != 0) plain.set_f(attribute.f());
  if (attribute.i() != 0) plain.set_i(attribute.i());
  if (!attribute.s().empty()) plain.set_s(attribute.s());
  if (attribute.has_tp()) *plain.mutable_tp() = attribute.tp();
  *plain.mutable_floats() = attribute.floats();
  *plain.mutable_ints() = attribute.ints();
  *plain.mutable_strings() = attribute.strings();
  *plain.mutable_type_protos() = attribute.type_protos();
  plain.mutable_unknown_fields()->MergeFrom(attribute.unknown_fields());

  // Tensors and graphs are operands. Only their places are kept here.
  if (attribute.has_t()) plain.mutable_t();
  if (attribute.has_g()) plain.mutable_g();
  if (attribute.has_sparse_tensor()) plain.mutable_sparse_tensor();
  for (int i = 0; i < attribute.tensors_size(); ++i) plain.add_tensors();
  for (int i = 0; i < attribute.graphs_size(); ++i) plain.add_graphs();
  for (int i = 0; i < attribute.sparse_tensors_size(); ++i) plain.add_sparse_tensors();
  return plain.SerializeAsString();
}

std::optional<onnx::AttributeProto> decode_attribute(const Operation& operation, const std::string& name) {
  const auto found = operation.attributes.find(name);
  onnx::AttributeProto attribute;
  if (found == operation.attributes.end() || !attribute.ParseFromString(found->second)) return std::nullopt;
  return attribute;
}

Operation form_of(const onnx::NodeProto& node, const Origin& origin) {
  Operation form{.name = node.op_type()};
  // The If that stands for the choice between a function and a built-in op is no node of the file.
  if (origin.node->op_type() == node.op_type()) {
    form.domain = plain_domain(origin.node->domain());
    form.opset = origin.opset;
  }
  for (const std::string& output : node.output()) form.outputs += output.empty() ? '0' : '1';
  for (const onnx::AttributeProto& attribute : node.attribute())
    form.attributes[attribute.name()] = encode_attribute(attribute);

  if (!node.overload().empty() || !node.unknown_fields().empty()) {
    onnx::NodeProto rest;
    rest.set_overload(node.overload());
    rest.mutable_unknown_fields()->MergeFrom(node.unknown_fields());
    form.other_fields = rest.SerializeAsString();
  }
  // A runtime that inlines a function reads its nodes by the file's opset.
  if (origin.file_opset != 0 && form.opset != 0)
    form.other_fields += fmt::format(" in a file of opset {}", origin.file_opset);
  return form;
}

Operation form_of(const Graph& subgraph) {
  // A runtime gives a loop's counter the rank that is declared, and takes the sizes of an empty result from
  // what it infers for the body.
  Operation form{.kind = Operation::Kind::kGraph};
  for (const ValueId id : subgraph.inputs) form.name += plain_type(subgraph.values[id].input) + ";";

  // ONNX Runtime gives other values for an output that has no node of its own, so an Identity counts here.
  absl::flat_hash_map<ValueId, size_t> first_ports;
  size_t port = 0;
  for (const ValueId id : subgraph.inputs) first_ports.try_emplace(id, port++);
  for (const ValueId id : subgraph.outputs)
    form.outputs += fmt::format("{} from {};", plain_type(subgraph.values[id].output),
                                first_ports.try_emplace(id, port++).first->second);
  return form;
}

bool is_identity(const Node& node) {
  return node.is("Identity") && node.inputs.size() == 1 && node.inputs[0] != kNone &&
         node.outputs.size() == 1 && node.proto->attribute().empty();
}

std::string_view first_output(const onnx::NodeProto& node) {
  return *std::ranges::find_if(node.output(), [](const std::string& name) { return !name.empty(); });
}

}  // namespace onnxsplit::proof
