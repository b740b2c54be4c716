// ONNX Runtime's com.microsoft ops, but for attention: what its optimizer, its quantizer and GenAI's builder
// emit.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

// output, mean, inv_std_var, input_skip_bias_sum
void infer_skip_layer_norm(Op& op) {
  op.output(1).element = op.output(2).element = TensorProto::FLOAT;
  Shape statistics = op.shape(0, 1);
  op.output(0).shape = op.output(3).shape = statistics;
  statistics.back() = 1;
  op.output(1).shape = op.output(2).shape = statistics;
}

// output, mask_index, embedding_sum
void infer_embed_layer_norm(Op& op) {
  const bool quantized = op.node().op == "QEmbedLayerNormalization";
  const Shape& ids = op.shape(0, 2);
  op.output(0) = op.output(2) = {.element = op.input(quantized ? 8 : 2).element,
                                 .shape = Shape{ids[0], ids[1], op.shape(2, 2)[1]}};
  op.output(1) = {.element = TensorProto::INT32, .shape = Shape{ids[0]}};
}

void infer_two_same_shapes(Op& op) { op.output(0).shape = op.output(1).shape = op.input(0).shape; }

void infer_bias_split_gelu(Op& op) {
  Shape shape = op.shape(0, 1);
  shape.back() = floor_div(shape.back(), 2);
  op.output().shape = std::move(shape);
}

void infer_matmul_integer16(Op& op) {
  const bool is_unsigned =
      op.input(0).element == TensorProto::UINT16 && op.input(1).element == TensorProto::UINT16;
  op.output().element = is_unsigned ? TensorProto::UINT32 : TensorProto::INT32;
  infer_matmul(op);
}

// transBatch moves the first axis behind the other batch axes; trans swaps the last two.
void infer_fused_matmul(Op& op) {
  const auto operand = [&](size_t input, std::string_view swap, std::string_view rotate) {
    Shape shape = op.shape(input, 1);
    if (shape.size() > 2 && op.integer(rotate, 0) != 0)
      std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
    if (shape.size() > 1 && op.integer(swap, 0) != 0) std::swap(shape[shape.size() - 2], shape.back());
    return shape;
  };
  op.output().shape =
      matmul_shape(op, operand(0, "transA", "transBatchA"), operand(1, "transB", "transBatchB"));
}

void infer_packed_matmul(Op& op) {
  Shape shape = op.shape(0, 1);
  shape.back() = op.positive(op.integer("transB", 1) != 0 ? "N" : "K");
  op.output().shape = std::move(shape);
}

void infer_fused_gemm(Op& op) { infer_gemm(op, 0, 1); }

void infer_qgemm(Op& op) {
  op.output().element = op.has_input(8) ? op.input(8).element : TensorProto::FLOAT;
  infer_gemm(op, 0, 3);
}

// A uint8 table packs several values to a byte, along its last axis.
void infer_gather_block_quantized(Op& op) {
  Shape data = op.shape(0, 1);
  if (op.input(0).element == TensorProto::UINT8)
    data.back() = data.back() * floor_div(8, op.integer("bits", 4));
  op.output().shape =
      gather_shape(data, op.shape(1), checked_axis(op.integer("gather_axis", 0), data.size()));
}

void infer_quantize(Op& op) {
  op.output() = {.element = op.has_input(2) ? op.input(2).element : TensorProto::UINT8,
                 .shape = op.input(0).shape};
}

void infer_qlinear_binary(Op& op) { op.output().shape = broadcast(op.shape(0), op.shape(3)); }

void infer_qlinear_where(Op& op) {
  op.output().shape = broadcast(broadcast(op.shape(0), op.shape(1)), op.shape(4));
}

// The output's scale and zero point come first, then a tensor, a scale and a zero point for each part.
void infer_qlinear_concat(Op& op) {
  std::vector<size_t> parts;
  for (size_t i = 2; i < op.input_count(); i += 3) parts.push_back(i);
  infer_concat(op, parts);
}

void infer_qlinear_reduce_mean(Op& op) {
  op.output().shape = reduced_shape(op, op.shape(0), op.integer_list("axes"));
}

/// Applies a rule for channels first to an input that may have them last.
void with_layout(Op& op, bool channels_last, const auto& shape_for) {
  Shape input = op.shape(0, 3);
  if (channels_last) std::rotate(input.begin() + 1, input.end() - 1, input.end());
  Shape shape = shape_for(input);
  if (channels_last) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  op.output().shape = std::move(shape);
}

bool has_channels_last(const Op& op) {
  return op.integer("channels_last", 0) != 0 || op.node().op.starts_with("Nhwc");
}

template <size_t kWeights>
void infer_contrib_conv(Op& op) {
  Shape weights = op.shape(kWeights, 3);
  if (op.node().op == "NhwcConv") std::rotate(weights.begin() + 1, weights.end() - 1, weights.end());
  with_layout(op, has_channels_last(op), [&](const Shape& input) { return conv_shape(op, input, weights); });
}

void infer_contrib_pool(Op& op) {
  with_layout(op, has_channels_last(op), [&](const Shape& input) { return pool_shape(op, input); });
}

void infer_global_pool(Op& op) {
  with_layout(op, has_channels_last(op), [](Shape input) {
    std::fill(input.begin() + 2, input.end(), 1);
    return input;
  });
}

// Y, Y_h, Y_c
void infer_quantized_lstm(Op& op) {
  const Shape& input = op.shape(0, 3);
  const int64_t directions = op.text("direction", "forward") == "bidirectional" ? 2 : 1;
  const int64_t hidden = op.positive("hidden_size");
  op.output(0).shape = {input[0], directions, input[1], hidden};
  op.output(1).shape = op.output(2).shape = {directions, input[1], hidden};
}

constexpr auto kContribRules = std::to_array<Rule>({
    {"BiasAdd BiasGelu BiasSoftmax FastGelu Gelu QuickGelu GroupNorm RotaryEmbedding MoE QMoE Inverse Trilu "
     "QLinearLeakyRelu QLinearSigmoid QLinearSoftmax",
     infer_same_shape},
    {"SkipLayerNormalization SkipSimplifiedLayerNormalization", infer_skip_layer_norm},
    {"EmbedLayerNormalization QEmbedLayerNormalization", infer_embed_layer_norm, kTypedByRule},
    {"GatedAdd GatedRMSNorm MRotaryEmbedding", infer_same_shape},
    {"SkipGroupNorm LinearAttentionGate", infer_two_same_shapes},
    {"BiasSplitGelu", infer_bias_split_gelu},
    {"DynamicQuantizeMatMul GemmFastGelu", infer_matmul},
    {"MatMulIntegerToFloat", infer_matmul, 2},
    {"MatMulInteger16", infer_matmul_integer16},
    {"FusedMatMul FusedMatMulActivation TransposeMatMul", infer_fused_matmul},
    {"MatMulNBits MatMulBnb4", infer_packed_matmul},
    {"FusedGemm", infer_fused_gemm},
    {"QGemm", infer_qgemm},
    {"GatherBlockQuantized", infer_gather_block_quantized, 2},
    {"QuantizeLinear", infer_quantize},
    {"DequantizeLinear", infer_same_shape, 1},
    {"QLinearAdd QLinearMul", infer_qlinear_binary},
    {"QLinearWhere", infer_qlinear_where, 1},
    {"QLinearConcat", infer_qlinear_concat, 1},
    {"QLinearReduceMean", infer_qlinear_reduce_mean},
    {"FusedConv NhwcConv", infer_contrib_conv<1>},
    {"QLinearConv", infer_contrib_conv<3>, 7},
    {"QLinearAveragePool NhwcMaxPool", infer_contrib_pool},
    {"QLinearGlobalAveragePool", infer_global_pool},
    {"DynamicQuantizeLSTM", infer_quantized_lstm},
});

}  // namespace

Rules contrib_rules() { return kContribRules; }

}  // namespace onnxsplit
