#include "shapes/known_form.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>
#include <onnx/defs/schema.h>

#include <algorithm>

#include "shapes/rules/signatures.h"

namespace onnxsplit {
namespace {

/// An older definition's attribute counts too: converters leave those behind, and the rules know them.
bool defines_attribute(const onnx::OpSchema* schema, const std::string& name) {
  while (schema != nullptr && !schema->attributes().contains(name))
    schema = onnx::OpSchemaRegistry::Schema(schema->Name(), schema->SinceVersion() - 1, schema->domain());
  return schema != nullptr;
}

void require_at_most(int most, const Ids& values, std::string_view kind) {
  for (size_t i = most; i < values.size(); ++i)
    if (values[i] != kNone) fail<Error>("the shape rule for this op does not know its {} {}", kind, i);
}

}  // namespace

void require_known_form(const Op& op) {
  const Node& node = op.node();
  const std::string domain(plain_domain(node.proto->domain()));
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, op.opset(), domain);
  const Signature* listed = find_signature(domain, node.op);
  if (schema == nullptr && listed == nullptr) return;

  const Signature ours = listed != nullptr ? *listed : Signature();
  require_at_most(std::max(ours.inputs, schema != nullptr ? schema->max_input() : 0), node.inputs, "input");
  require_at_most(std::max(ours.outputs, schema != nullptr ? schema->max_output() : 0), node.outputs,
                  "output");

  for (const onnx::AttributeProto& attribute : node.proto->attribute()) {
    const std::string& name = attribute.name();
    // ONNX reserves names that start with two underscores for the notes of tools.
    const bool has_effect = !name.starts_with("__") && op.attribute(name) != nullptr;
    if (has_effect && !defines_attribute(schema, name) &&
        !absl::c_linear_search(absl::StrSplit(ours.attributes, ' '), name))
      fail<Error>("the shape rule for this op does not know its attribute '{}'", name);
  }
}

}  // namespace onnxsplit
