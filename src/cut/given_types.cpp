#include "cut/given_types.h"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "base/messages.h"
#include "cut/declarations.h"
#include "cut/declared_dims.h"
#include "cut/free_sizes.h"
#include "rewrite/editor.h"

namespace onnxsplit {
namespace {

/// As ONNX's schemas spell it, as in "seq(tensor(float))". Empty if it is unknown.
std::string schema_spelling(const Type& type) {
  if (type.element == TensorProto::UNDEFINED) return "";
  std::string text = fmt::format("tensor({})", element_name(type.element));
  if (type.container == Container::kSequence || type.container == Container::kOptionalSequence)
    text = fmt::format("seq({})", text);
  if (type.container == Container::kOptional || type.container == Container::kOptionalSequence)
    text = fmt::format("optional({})", text);
  return text;
}

bool contradicts(const onnx::TypeProto& declared, const Type& actual) {
  const Type claim = from_proto(declared, [](const std::string&) { return Dim(); });
  if (claim.element != TensorProto::UNDEFINED && actual.element != TensorProto::UNDEFINED &&
      schema_spelling(claim) != schema_spelling(actual))
    return true;
  const auto may_be_equal = [](const Dim& a, const Dim& b) {
    return a == b || !a.constant() || !b.constant();
  };
  return claim.shape && actual.shape && !std::ranges::equal(*claim.shape, *actual.shape, may_be_equal);
}

void require_true(const onnx::ValueInfoProto& given, const Type& actual, std::string_view source) {
  if (!contradicts(given.type(), actual)) return;
  fail<PlanError>("'{}' is given the type {}, but {} {}; give that type, or none", given.name(),
                  describe_type(describe_tensor("", given.type())), source,
                  describe_type(describe_tensor("", to_proto(actual, &Dim::text))));
}

/// Why a node cannot take the element types of its inputs, or nothing.
std::string misfit_of_inputs(const Graph& graph, const Node& node, const onnx::OpSchema& schema,
                             const Inference& shapes) {
  std::map<std::string, ValueId> first_of_kind;  // by the schema's name for a type, such as "T"
  for (size_t i = 0; i < node.inputs.size() && !schema.inputs().empty(); ++i) {
    const ValueId id = node.inputs[i];
    const std::string type = id == kNone ? "" : schema_spelling(shapes.types[id]);
    if (type.empty()) continue;

    const auto& formal = schema.inputs()[std::min(i, schema.inputs().size() - 1)];
    if (std::ranges::none_of(formal.GetTypes(), [&](const std::string* allowed) { return *allowed == type; }))
      return fmt::format("cannot take '{}' as {}", graph.name(id), type);

    const ValueId first = first_of_kind.try_emplace(formal.GetTypeStr(), id).first->second;
    if (formal.GetIsHomogeneous() && schema_spelling(shapes.types[first]) != type)
      return fmt::format("needs one type for '{}', which is {}, and '{}', which is {}", graph.name(first),
                         schema_spelling(shapes.types[first]), graph.name(id), type);
  }
  return "";
}

/// Looks at each node that reads another element type than it did in the source.
void require_fitting_elements(const Model& part, const Inference& before, const Inference& after) {
  for (const Node& node : part.graph.nodes) {
    const auto is_retyped = [&](ValueId id) {
      return schema_spelling(before.types[id]) != schema_spelling(after.types[id]);
    };
    if (std::ranges::none_of(node.reads, is_retyped)) continue;

    const std::string domain(plain_domain(node.proto->domain()));
    const onnx::OpSchema* schema =
        onnx::OpSchemaRegistry::Schema(node.op, opset_version(part.proto->opset_import(), domain), domain);
    std::string misfit = schema != nullptr ? misfit_of_inputs(part.graph, node, *schema, after) : "";

    // Nothing says what such a node takes, or what it then gives, but that the source's type did.
    const bool is_opaque = schema == nullptr || node.callee != kNone || !node.subgraphs.empty();
    for (const ValueId id : is_opaque ? node.reads : Ids())
      if (is_retyped(id) && before.types[id].element != TensorProto::UNDEFINED)
        misfit = fmt::format("is known to take '{}' only as {}", part.graph.name(id),
                             schema_spelling(before.types[id]));

    if (!misfit.empty())
      fail<PlanError>("with the types that were given, {} {}; give the element type that the model has there",
                      describe_node(*node.proto), misfit);
  }
}

}  // namespace

void override_types(Model& part, const std::map<std::string, onnx::TypeProto>& types) {
  if (types.empty()) return;
  const Inference before = infer_shapes(part);

  // What was stored is about the old sizes. Its ranks and element types still help behind a custom op.
  edit_computed_dims(*part.proto, [](DeclaredDim& dim) { dim.Clear(); });
  onnx::GraphProto& graph = *part.proto->mutable_graph();
  for (auto* infos : {graph.mutable_input(), graph.mutable_output()})
    for (onnx::ValueInfoProto& info : *infos)
      if (types.contains(info.name())) *info.mutable_type() = types.at(info.name());

  const Inference after = infer_shapes(part);
  require_fitting_elements(part, before, after);
  std::vector<ValueId> retyped;
  std::ranges::copy_if(part.graph.inputs, std::back_inserter(retyped),
                       [&](ValueId id) { return types.contains(part.graph.name(id)); });
  require_fitting_sizes(part, retyped, before, after);
  for (const ValueId id : retyped)
    if (const Value& value = part.graph.values[id]; value.initializer != nullptr)
      require_true(*value.input, type_of(*value.initializer), "its default is");

  for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
    const ValueId id = part.graph.find(output.name());
    if (types.contains(output.name()))
      require_true(output, after.types[id], "the part makes it");
    else
      *output.mutable_type() = declare_inferred(part, after, id).type();
  }
  erase_fields_if(*graph.mutable_value_info(), [&](const onnx::ValueInfoProto& info) {
    const ValueId id = part.graph.find(info.name());
    return id != kNone && contradicts(info.type(), after.types[id]);
  });
  index_model(part);
}

}  // namespace onnxsplit
