#include "offload/known_ops.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <onnx/defs/schema.h>

#include <algorithm>

#include "model/op_types.h"
#include "shapes/rules/rules.h"

namespace onnxsplit {

KnownOps::KnownOps(const Model& model) {
  std::vector<std::pair<std::string, std::string>> ops = ops_with_rules();
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas())
    ops.emplace_back(schema.domain(), schema.Name());
  std::ranges::sort(ops, std::greater());

  const auto add = [&](const Node& node) {
    if (!node.is_standard) ops.emplace_back(node.proto->domain(), node.op);
  };
  for (const Node& node : model.graph.nodes) for_each_nested(node, add);
  for (const Function& function : model.functions) for_each_node(function, add);

  // The last wins. So a name with no domain is ONNX's own op, or else the one that the model has.
  for (const auto& [domain, op] : ops) types_[absl::AsciiStrToLower(op)] = op_type_in(domain, op);
  for (const auto& [domain, op] : ops)
    types_[absl::AsciiStrToLower(op_type_in(domain, op))] = op_type_in(domain, op);
}

std::string KnownOps::find(std::string_view typed) const {
  const auto found = types_.find(key_of(typed));
  return found == types_.end() ? "" : found->second;
}

std::string KnownOps::suggestion(std::string_view typed) const {
  std::vector<std::string> keys;
  keys.reserve(types_.size());
  for (const auto& [key, type] : types_) keys.push_back(key);
  const std::string nearest = nearest_name(key_of(typed), keys);
  return nearest.empty() ? "" : fmt::format(" (did you mean '{}'?)", types_.at(nearest));
}

std::string KnownOps::key_of(std::string_view typed) const {
  std::string key = absl::StrReplaceAll(absl::AsciiStrToLower(typed), {{"::", "."}, {":", "."}});
  if (types_.contains(key)) return key;
  return std::string(absl::StripPrefix(absl::StripPrefix(key, "ai.onnx."), "onnx."));
}

}  // namespace onnxsplit
