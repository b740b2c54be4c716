// The ops that opsets 28 and 29 add or extend, for which the linked ONNX has no inference or an older one.
#include <array>
#include <bit>

#include "shapes/rules/rules.h"

#include "base/overflow.h"

namespace onnxsplit {
namespace {

// output, present_state
void infer_dilated_causal_conv(Op& op) {
  const Shape& input = op.shape(0, 3);
  op.output(0).shape = input;
  op.output(1).shape = {input[0], input[1], Dim()};
  op.output(1).shape->back() = (op.shape(1, 3)[2] - 1) * op.integer("dilation", 1);
}

// output, present_state, states. Either the queries or the values may have more heads than the keys.
void infer_grouped_linear_attention(Op& op) {
  if (op.has_input(3)) op.output(1).element = op.output(2).element = op.input(3).element;

  const int64_t query_heads = op.positive("q_num_heads");
  const bool has_own_value_heads = op.integer("v_num_heads", 0) != 0;
  const int64_t value_heads = op.positive(has_own_value_heads ? "v_num_heads" : "kv_num_heads");
  const Shape& query = op.shape(0, 3);
  const Dim key_size = floor_div(query[2], query_heads);
  const Dim value_size = floor_div(op.shape(2, 3)[2], value_heads);

  op.output(0).shape = {query[0], query[1], value_size * std::max(query_heads, value_heads)};
  op.output(1).shape = {query[0], value_heads, key_size, value_size};
  op.output(2).shape = {query[0], query[1], value_heads, key_size, value_size};
}

void infer_grouped_matmul(Op& op) {
  const Shape& selections = op.shape(2, 2);
  const Dim& columns = op.shape(1, 3)[op.integer("transB", 0) != 0 ? 1 : 2];
  op.output().shape = {op.unify(op.shape(0, 2)[0], selections[0]), selections[1], columns};
}

void infer_dequantize_packed(Op& op) {
  const std::vector<int64_t> dims = op.integer_list("shape");
  if (dims.empty()) fail<InvalidNode>("its attribute 'shape' is missing");
  op.output() = {.element = static_cast<int>(op.integer("output_dtype", TensorProto::FLOAT)),
                 .shape = Shape(dims.begin(), dims.end())};
}

/// The bits that hold `count` digits of a radix.
int64_t bits_for_digits(int64_t radix, int64_t count) {
  if (radix < 2) fail<InvalidNode>("its radix must be 2 or more, not {}", radix);
  int64_t codes = 1;
  for (int64_t i = 0; i < count; ++i)
    if (multiply_overflows(codes, radix, codes))
      fail<InvalidNode>("{} digits of radix {} do not fit in 63 bits", count, radix);
  return std::bit_width(static_cast<uint64_t>(codes - 1));
}

void infer_pack(Op& op) {
  op.output().element = static_cast<int>(op.integer("output_type", TensorProto::UINT8));

  const bool is_grouped = op.attribute("bits") == nullptr;
  const int64_t group_size = is_grouped ? op.positive("group_size") : 1;
  const int64_t group_bits =
      is_grouped ? bits_for_digits(op.positive("radix"), group_size) : op.positive("bits");

  Shape shape = op.shape(0, 1);
  Dim& packed = shape[checked_axis(op.integer("axis", -1), shape.size())];
  packed = ceil_div(ceil_div(packed, group_size) * group_bits, element_bits(op.output().element));
  op.output().shape = std::move(shape);
}

void infer_unpack(Op& op) {
  op.output().element = TensorProto::UINT8;
  Shape shape = op.shape(0, 1);
  shape[checked_axis(op.integer("axis", -1), shape.size())] = op.input(1).scalar();
  op.output().shape = std::move(shape);
}

constexpr auto kRecentRules = std::to_array<Rule>({
    {.ops = "CausalConvWithState", .infer = infer_dilated_causal_conv, .since = 27},
    {.ops = "LinearAttention", .infer = infer_grouped_linear_attention, .since = 27},
    {.ops = "SwiGLU", .infer = infer_same_shape, .since = 28},
    {.ops = "Expm1 GeGLU Log1p LogCumSumExp", .infer = infer_same_shape, .since = 29},
    {.ops = "GroupedMatMul", .infer = infer_grouped_matmul, .since = 29},
    {.ops = "DequantizePacked", .infer = infer_dequantize_packed, .typed_by = kTypedByRule, .since = 29},
    {.ops = "Pack", .infer = infer_pack, .typed_by = kTypedByRule, .since = 29},
    {.ops = "Unpack", .infer = infer_unpack, .typed_by = kTypedByRule, .since = 29},
});

}  // namespace

Rules recent_rules() { return kRecentRules; }

}  // namespace onnxsplit
