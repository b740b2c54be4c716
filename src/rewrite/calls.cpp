#include "rewrite/calls.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>

#include "base/messages.h"
#include "model/versions.h"

namespace onnxsplit {
namespace {

using CallAttributes = std::map<std::string_view, const onnx::AttributeProto*>;

CallAttributes attributes_of_call(const Function& function, const Node& call) {
  CallAttributes attributes;
  for (const auto& fallback : function.proto->attribute_proto()) attributes[fallback.name()] = &fallback;
  for (const auto& given : call.proto->attribute()) attributes[given.name()] = &given;
  return attributes;
}

/// A reference to an attribute that has no value is dropped, so that the op's own default holds.
void fill_in_attributes(onnx::GraphProto& graph, const CallAttributes& attributes) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    edit_each_subgraph(node, [&](onnx::GraphProto& inner) { fill_in_attributes(inner, attributes); });

    google::protobuf::RepeatedPtrField<onnx::AttributeProto> filled;
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty())
        *filled.Add() = std::move(attribute);
      else if (const auto given = attributes.find(attribute.ref_attr_name()); given != attributes.end())
        (*filled.Add() = *given->second).set_name(attribute.name());
    }
    *node.mutable_attribute() = std::move(filled);
  }
}

/// Whether a node of a function means the same under the model's opsets.
bool keeps_its_meaning(const Model& model, const Function& function, const Node& node) {
  const int own = opset_version(function.proto->opset_import(), node.proto->domain());
  const int outer = opset_version(model.proto->opset_import(), node.proto->domain());
  if (own == outer || outer == 0) return true;
  if (node.callee != kNone) return !is_runtimes_domain(node.proto->domain());
  if (!node.is_standard || std::max(own, outer) > linked_opset()) return false;

  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, own);
  return schema != nullptr && schema == onnx::OpSchemaRegistry::Schema(node.op, outer);
}

bool hides_an_input(const Function& function, const Node& node) {
  const auto is_hiding = [&](const Value& value) {
    const ValueId id = value.is_outer ? kNone : function.body.find(value.name);
    return id != kNone && function.body.values[id].producer == kNone;
  };
  return std::ranges::any_of(node.subgraphs, [&](const Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.graph.values, is_hiding);
  });
}

}  // namespace

onnx::GraphProto body_of_call(const Model& model, const Node& call, Renames renames) {
  const Function& function = model.functions[call.callee];
  onnx::GraphProto body;
  *body.mutable_node() = function.proto->node();
  *body.mutable_value_info() = function.proto->value_info();
  for (const std::string& name : function.proto->output()) body.add_output()->set_name(name);

  for (int i = 0; i < function.proto->input_size(); ++i)
    if (!call.has_input(i)) renames[function.proto->input(i)] = "";
  rename_values(body, renames);
  fill_in_attributes(body, attributes_of_call(function, call));
  return body;
}

std::string why_not_inlined(const Model& model, const Node& call) {
  const Function& function = model.functions[call.callee];
  const Graph& body = function.body;
  if (is_runtimes_domain(call.proto->domain())) return "a runtime may run its own op of that name instead";
  if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size())
    return "it is called with more inputs or outputs than it has";
  if (!call.subgraphs.empty() || !function.default_graphs.empty()) return "it takes a graph as an attribute";
  if (!call.proto->device_configurations().empty()) return "its call has a sharding spec";

  for (size_t i = 0; i < body.inputs.size(); ++i)
    if (!call.has_input(i) && std::ranges::count(body.outputs, body.inputs[i]) > 0)
      return "it gives back an input that its call leaves out";

  std::string reason;
  for_each_node(function, [&](const Node& node) {
    if (!keeps_its_meaning(model, function, node))
      reason = fmt::format("its {} is of another opset than the model imports", node.op);
    if (hides_an_input(function, node)) reason = "one of its subgraphs takes the name of one of its inputs";
  });
  return reason;
}

}  // namespace onnxsplit
