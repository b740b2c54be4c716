#include "shapes/rules/rules.h"

#include <absl/strings/str_split.h>

namespace onnxsplit {
namespace {

using Table = absl::flat_hash_map<std::string_view, const Rule*>;

Table table_of(std::initializer_list<Rules> families) {
  Table table;
  for (const Rules family : families)
    for (const Rule& rule : family)
      for (const std::string_view op : absl::StrSplit(rule.ops, ' ')) table.emplace(op, &rule);
  return table;
}

}  // namespace

const Rule* find_rule(std::string_view domain, std::string_view op, int opset) {
  static const Table kStandard =
      table_of({arithmetic_rules(), generator_rules(), layout_rules(), indexing_rules(), linear_rules(),
                spatial_rules(), signal_rules(), sequence_rules(), control_flow_rules()});
  static const Table kContrib = table_of(
      {contrib_rules(), contrib_attention_rules(), contrib_recurrent_rules(), contrib_spatial_rules()});
  static const Table kBlocked = table_of({blocked_rules()});
  const auto look_up = [&](const Table& table) {
    const auto found = table.find(op);
    return found != table.end() ? found->second : nullptr;
  };
  if (domain == "com.microsoft") return look_up(kContrib);
  if (domain == "com.microsoft.nchwc") return look_up(kBlocked);
  const Rule* rule = domain.empty() ? look_up(kStandard) : nullptr;
  return rule != nullptr && opset >= rule->since ? rule : nullptr;
}

void infer_same_shape(Op& op) { op.output().shape = op.input(0).shape; }

}  // namespace onnxsplit
