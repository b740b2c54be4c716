// ONNX Runtime's recurrent layers. A state comes out in the shape that it went in.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

void infer_linear_attention(Op& op) {
  op.output(1) = op.input(3);
  const Shape& query = op.shape(0, 3);
  const int64_t value_heads = op.positive("kv_num_heads");
  op.output().shape = {
      query[0], query[1],
      floor_div(op.shape(2, 3)[2], value_heads) * std::max(op.positive("q_num_heads"), value_heads)};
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
  op.output(1) = op.input(3);
  if (op.attribute("input_channels") == nullptr) infer_same_shape(op);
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
