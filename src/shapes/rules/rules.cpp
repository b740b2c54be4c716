#include "shapes/rules/rules.h"

#include "shapes/rules/op_table.h"

namespace onnxsplit {

namespace {

const OpTable<Rule>& rule_table() {
  static const OpTable<Rule> kTable = {
      {"",
       {arithmetic_rules(), generator_rules(), layout_rules(), indexing_rules(), linear_rules(),
        spatial_rules(), signal_rules(), sequence_rules(), control_flow_rules(), recent_rules(),
        retired_rules()}},
      {"ai.onnx.ml", {ml_rules()}},
      {"com.microsoft",
       {contrib_rules(), contrib_attention_rules(), contrib_recurrent_rules(), contrib_spatial_rules()}},
      {"com.microsoft.nchwc", {blocked_rules()}},
  };
  return kTable;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> ops_with_rules() { return rule_table().ops(); }

const Rule* find_rule(std::string_view domain, std::string_view op, int opset) {
  const Rule* rule = rule_table().find(domain, op);
  const bool is_too_old = rule != nullptr && domain.empty() && opset < rule->since;
  return is_too_old ? nullptr : rule;
}

void infer_same_shape(Op& op) { op.output().shape = op.input(0).shape; }

void infer_next_state(Op& op, size_t input, size_t output) {
  op.output(output) = {.element = op.input(input).element, .shape = op.input(input).shape};
}

}  // namespace onnxsplit
