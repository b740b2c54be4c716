#pragma once

#include "shapes/op.h"

namespace onnxsplit {

inline constexpr int kTypedByRule = -1;
inline constexpr int kTypedByOnnx = -2;  ///< ONNX's inference runs first, and the rule improves on it

struct Rule {
  std::string_view ops;  ///< separated by spaces
  void (*infer)(Op&) = nullptr;
  int typed_by = 0;  ///< the input whose element type each output starts with
  int since = 1;     ///< older opsets are left to ONNX
};

using Rules = std::span<const Rule>;

// ONNX's own domain.
Rules arithmetic_rules();
Rules generator_rules();
Rules layout_rules();
Rules indexing_rules();
Rules linear_rules();
Rules spatial_rules();
Rules signal_rules();
Rules sequence_rules();
Rules control_flow_rules();
Rules recent_rules();
Rules retired_rules();
// ai.onnx.ml
Rules ml_rules();
// com.microsoft
Rules contrib_rules();
Rules contrib_attention_rules();
Rules contrib_recurrent_rules();
Rules contrib_spatial_rules();
// com.microsoft.nchwc
Rules blocked_rules();

/// Each as its domain and its name.
std::vector<std::pair<std::string, std::string>> ops_with_rules();

/// Null if the op is left to ONNX.
const Rule* find_rule(std::string_view domain, std::string_view op, int opset);

// Rules, and parts of rules, that several families share.
void infer_same_shape(Op& op);
/// The type and the shape of a past state, but not its values, which may be stored.
void infer_next_state(Op& op, size_t input, size_t output);
void infer_matmul(Op& op);
void infer_gemm(Op& op, size_t a, size_t b);
void infer_concat(Op& op, const std::vector<size_t>& parts);
Shape matmul_shape(const Op& op, Shape a, Shape b);
Shape gather_shape(const Shape& data, const Shape& indices, size_t axis);
Shape reduced_shape(const Op& op, const Shape& input, const std::vector<int64_t>& axes);
/// For inputs with their channels first.
Shape conv_shape(const Op& op, const Shape& input, const Shape& weights);
Shape pool_shape(const Op& op, const Shape& input);

}  // namespace onnxsplit
