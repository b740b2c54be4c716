// ONNX Runtime's recurrent layers. A state comes out in the shape that it went in.
#include <algorithm>
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

void infer_linear_attention(Op& op) {
  if (op.has_input(3)) infer_next_state(op, 3, 1);

  const Shape& query = op.shape(0, 3);
  const int64_t query_heads = op.positive("q_num_heads");
  const int64_t value_heads = op.positive("kv_num_heads");
  const Dim value_size = floor_div(op.shape(2, 3)[2], value_heads);
  op.output().shape = {query[0], query[1], value_size * std::max(query_heads, value_heads)};

  if (!op.has_input(3) && op.integer("state_window", 0) == 0)
    op.output(1).shape = {query[0], value_heads, floor_div(query[2], query_heads), value_size};
}

// The output is shaped as V is. Where V is packed with Q, the state tells its heads and their size.
void infer_gated_delta_net(Op& op) {
  op.output(1) = {.element = TensorProto::FLOAT, .shape = op.input(6).shape.value_or(Shape(4))};
  op.output(2) = {.element = TensorProto::FLOAT, .shape = Shape(2)};
  Shape shape = op.shape(op.has_input(2) ? 2 : 0, 2);
  if (!op.has_input(2)) {
    const Shape& state = op.shape(6, 4);
    shape.back() = state[1];
    shape.push_back(state[2]);
  }
  op.output().shape = std::move(shape);
}

void infer_causal_conv(Op& op) {
  if (op.has_input(3)) infer_next_state(op, 3, 1);
  if (op.integer("input_channels", 0) == 0) infer_same_shape(op);

  const auto is_unset = [&](std::string_view name) { return op.integer(name, 0) == 0; };
  const bool has_plain_state = op.integer("ndim", 1) == 1 && op.integer("state_channels_last", 0) <= 0 &&
                               is_unset("channels_last") && is_unset("state_length") &&
                               is_unset("state_window");
  if (op.has_input(3) || !has_plain_state) return;
  const Shape& weights = op.shape(1, 3);
  op.output(1).shape = {op.shape(0, 3)[0], weights[0], (weights[2] - 1) * op.integer("dilation", 1)};
}

void infer_packed_causal_conv(Op& op) {
  infer_same_shape(op);
  op.output(1).shape = op.input(4).shape;
}

// Y, Y_h, Y_c
void infer_quantized_lstm(Op& op) {
  const Shape& input = op.shape(0, 3);
  const int64_t directions = op.text("direction", "forward") == "bidirectional" ? 2 : 1;
  const int64_t hidden = op.positive("hidden_size");
  op.output(0).shape = {input[0], directions, input[1], hidden};
  op.output(1).shape = op.output(2).shape = {directions, input[1], hidden};
}

constexpr auto kContribRecurrentRules = std::to_array<Rule>({
    {"LinearAttention", infer_linear_attention},
    {"GatedDeltaNet", infer_gated_delta_net},
    {"CausalConvWithState", infer_causal_conv},
    {"VarlenCausalConvWithState", infer_packed_causal_conv},
    {"DynamicQuantizeLSTM", infer_quantized_lstm},
});

}  // namespace

Rules contrib_recurrent_rules() { return kContribRecurrentRules; }

}  // namespace onnxsplit
