// The norms, activations, matrix products and quantized ops in ONNX Runtime's com.microsoft domain.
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

void infer_gated_halves(Op& op) {
  Shape shape = op.shape(0, 1);
  shape.back() = floor_div(shape.back(), 2);
  op.output().shape = std::move(shape);
}

void infer_swiglu(Op& op) { op.has_input(1) ? infer_same_shape(op) : infer_gated_halves(op); }

// Each window along `dim` becomes a row of a new last axis.
void infer_unfold(Op& op) {
  Shape shape = op.shape(0, 1);
  Dim& windows = shape[checked_axis(op.integer("dim", -1), shape.size())];
  windows = floor_div(windows - op.positive("size"), op.integer("step", 1)) + 1;
  shape.emplace_back(op.positive("size"));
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

Shape projected(const Op& op, const Dim& width) {
  Shape shape = op.shape(0, 1);
  shape.back() = width;
  return shape;
}

void infer_packed_matmul(Op& op) {
  op.output().shape = projected(op, op.positive(op.integer("transB", 1) != 0 ? "N" : "K"));
}

// The weights have a row for each output.
void infer_block_scaled_matmul(Op& op) { op.output().shape = projected(op, op.shape(1, 2)[0]); }

// Y, input_skip_bias_sum
void infer_packed_mlp(Op& op) {
  op.output(0).shape = projected(op, op.positive("N"));
  op.output(1).shape = op.shape(0);
}

// Q, K, V, input_skip_bias_sum
void infer_packed_qkv(Op& op) {
  op.output(0).shape = projected(op, op.positive("Nq"));
  op.output(1).shape = op.output(2).shape = projected(op, op.positive("Nkv"));
  op.output(3).shape = op.shape(0);
}

void infer_ordered_matmul(Op& op) { op.output().shape = matmul_shape(op, op.shape(0, 1), op.shape(2, 1)); }

void infer_reordering_cast(Op& op) {
  op.output() = {.element = static_cast<int>(op.integer("to", TensorProto::INT8)),
                 .shape = op.input(0).shape};
}

void infer_float8_gemm(Op& op) {
  op.output().element = static_cast<int>(op.integer("dtype", TensorProto::FLOAT));
  infer_gemm(op, 0, 1);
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

void infer_qlinear_binary(Op& op) { op.output().shape = broadcast(op, op.shape(0), op.shape(3)); }

void infer_qlinear_where(Op& op) {
  op.output().shape = broadcast(op, broadcast(op, op.shape(0), op.shape(1)), op.shape(4));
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

constexpr auto kContribRules = std::to_array<Rule>({
    {"BiasAdd BiasGelu BiasSoftmax FastGelu Gelu QuickGelu GroupNorm RotaryEmbedding MoE QMoE Inverse Trilu "
     "QLinearLeakyRelu QLinearSigmoid QLinearSoftmax",
     infer_same_shape},
    {"SkipLayerNormalization SkipSimplifiedLayerNormalization", infer_skip_layer_norm},
    {"EmbedLayerNormalization QEmbedLayerNormalization", infer_embed_layer_norm, kTypedByRule},
    {"GatedAdd GatedRMSNorm MRotaryEmbedding ScaledSiLU QOrderedGelu QOrderedLayerNormalization",
     infer_same_shape},
    {"SkipGroupNorm LinearAttentionGate", infer_two_same_shapes},
    {"BiasSplitGelu", infer_gated_halves},
    {"SwiGLU", infer_swiglu},
    {"UnfoldTensor", infer_unfold},
    {"DynamicQuantizeMatMul GemmFastGelu", infer_matmul},
    {.ops = "MatMulIntegerToFloat", .infer = infer_matmul, .typed_by = 2},
    {"MatMulInteger16", infer_matmul_integer16},
    {"FusedMatMul FusedMatMulActivation TransposeMatMul", infer_fused_matmul},
    {"MatMulNBits MatMulBnb4", infer_packed_matmul},
    {"MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight", infer_block_scaled_matmul},
    {"MatMulNBitsMlp", infer_packed_mlp},
    {"MatMulNBitsQkv", infer_packed_qkv},
    {"QOrderedMatMul", infer_ordered_matmul},
    {"QuantizeWithOrder DequantizeWithOrder", infer_reordering_cast},
    {"GemmFloat8", infer_float8_gemm},
    {"FusedGemm", infer_fused_gemm},
    {"QGemm", infer_qgemm},
    {.ops = "GatherBlockQuantized", .infer = infer_gather_block_quantized, .typed_by = 2},
    {"QuantizeLinear", infer_quantize},
    {.ops = "DequantizeLinear", .infer = infer_same_shape, .typed_by = 1},
    {"QLinearAdd QLinearMul", infer_qlinear_binary},
    {.ops = "QLinearWhere", .infer = infer_qlinear_where, .typed_by = 1},
    {.ops = "QLinearConcat", .infer = infer_qlinear_concat, .typed_by = 1},
    {"QLinearReduceMean", infer_qlinear_reduce_mean},
});

}  // namespace

Rules contrib_rules() { return kContribRules; }

}  // namespace onnxsplit
