#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Contrib, FusedOpsAgreeWithTheRuntime) {
  expect_runtime_agrees("int32[b, s] ids, float[9, 8] w0, float[8] w1, float[4, 8] w2", R"(
    e, mask, sum = com.microsoft.EmbedLayerNormalization (ids, "", w0, w0, "", w1, w1, ids)
    n, "", "", total = com.microsoft.SkipLayerNormalization (e, sum, w1)
    g = com.microsoft.BiasGelu (n, w1)  y = com.microsoft.FusedMatMul <transB = 1> (g, w2))",
                        {{"b", 2}, {"s", 3}});
  expect_runtime_agrees("float[m, 2, 3, k] a, float[2, 3, m, 7] b",
                        "y = com.microsoft.FusedMatMul <transA = 1, transBatchA = 1> (a, b)",
                        {{"m", 4}, {"k", 5}});
}

TEST(Contrib, PackedWeightsAgreeWithTheRuntime) {
  expect_runtime_agrees(
      "int64[b, s] ids, uint8[9, 16] w0, float[9, 1] w1, uint8[6, 1, 16] w2, float[6, 1] w3", R"(
    e = com.microsoft.GatherBlockQuantized <block_size = 32, bits = 4> (w0, ids, w1)
    y = com.microsoft.MatMulNBits <K = 32, N = 6, bits = 4, block_size = 32> (e, w2, w3))",
      {{"b", 2}, {"s", 3}});
}

TEST(Contrib, QuantizedOpsAgreeWithTheRuntime) {
  expect_runtime_agrees("uint8[n, h, 6, 3] x, uint8 z, uint8[3, 5] w", R"(
    a = com.microsoft.QLinearAdd (x, $1.0, z, x, $1.0, z, $1.0, z)
    c = com.microsoft.QLinearConcat <axis = 1> ($1.0, z, a, $1.0, z, x, $1.0, z)
    p = com.microsoft.QLinearAveragePool <kernel_shape = [2, 2], strides = [2, 2], channels_last = 1> (c, $1.0, z, $1.0, z)
    m = com.microsoft.NhwcMaxPool <kernel_shape = [2, 2]> (p)
    g = com.microsoft.QLinearGlobalAveragePool <channels_last = 1> (m, $1.0, z, $1.0, z)
    f = Flatten (g)  y = com.microsoft.QGemm (f, $1.0, z, w, $1.0, z))",
                        {{"n", 2}, {"h", 5}});
}

/// Holds each call against the runtime on its own. The sizes are b = 2 and s = 3.
void expect_each_agrees(const std::string& inputs, const Strings& calls) {
  for (const std::string& call : calls)
    expect_runtime_agrees(inputs, "y = com.microsoft." + call, {{"b", 2}, {"s", 3}});
}

TEST(Contrib, EachFloatOpAgreesWithTheRuntime) {
  expect_each_agrees(
      "float[b, s, 8] x, float[8] v, float[5, 8] m, float[8, 8] square, float[b, s] rows, int64[b, s] at, "
      "float[9, 2] turn",
      {"FastGelu (x, v)", "Gelu (x)", "QuickGelu (x)", "Inverse (square)", "Trilu <upper = 0> (x)",
       "RotaryEmbedding (x, at, turn, turn)", "TransposeMatMul <transB = 1> (x, m)",
       "FusedMatMul <transB = 1> (v, m)", R"(FusedGemm <transA = 1, activation = "Relu"> (rows, rows))"});
  expect_runtime_agrees("float[b, s, 8] x, float[s, 8] skip, float[8] v",
                        R"(y, "", "", sum = com.microsoft.SkipSimplifiedLayerNormalization (x, skip, v))",
                        {{"b", 2}, {"s", 3}});
}

TEST(Contrib, EachIntegerProductAgreesWithTheRuntime) {
  expect_each_agrees(
      "float[b, s, 32] x, uint8[b, s, 32] q, uint8[32, 5] w0, uint8[80] w1, float[5] w2, int16[b, s] i, "
      "int16[s, 4] j",
      {"DynamicQuantizeMatMul (x, w0, $1.0)", "MatMulIntegerToFloat (q, w0, $1.0, $2.0)",
       "MatMulInteger16 (i, j)", "MatMulBnb4 <K = 32, N = 5, block_size = 32, quant_type = 1> (x, w1, w2)",
       "MatMulBnb4 <K = 5, N = 32, block_size = 32, quant_type = 1, transB = 0> (x, w1, w2)"});
}

TEST(Contrib, EachQuantizedOpAgreesWithTheRuntime) {
  expect_each_agrees(
      "float[b, s] x, int8[b, 1, 4] q, int8[s, 4] r, int8 z, bool[s, 1] c",
      {"QuantizeLinear (x, $1.0, z)", "QuantizeLinear (x, $1.0)", "DequantizeLinear (q, $1.0, z)",
       "QLinearLeakyRelu (q, $1.0, z, $1.0, z)", "QLinearSigmoid (q, $1.0, z, $1.0, z)",
       "QLinearSoftmax <opset = 13> (q, $1.0, z, $1.0, z)", "QLinearMul (q, $1.0, z, r, $1.0, z, $1.0, z)",
       "QLinearWhere (c, q, $1.0, z, r, $1.0, z, $1.0, z)"});
  expect_runtime_agrees("int32[b, s] ids, uint8[9, 8] w0, uint8[8] w1, uint8 z", R"(
    y, mask = com.microsoft.QEmbedLayerNormalization (ids, "", w0, w0, "", w1, w1, ids, $1.0, $1.0, "", $1.0, $1.0, z, z, "", z, z))",
                        {{"b", 2}, {"s", 3}});
}

TEST(Contrib, ExpertsAgreeWithTheRuntime) {
  expect_each_agrees(
      "float[b, s, 8] x, float[6, 4] r, float[4, 32, 8] w0, float[4, 8, 16] w1, uint8[4, 32, 8] w2, float[4, "
      "32] w3, "
      "uint8[4, 8, 16] w4, float[4, 8] w5",
      {R"(MoE <activation_type = "swiglu", swiglu_fusion = 1> (x, r, w0, "", w1))",
       R"(QMoE <activation_type = "swiglu", swiglu_fusion = 1, expert_weight_bits = 8> (x, r, w2, w3, "", w4, w5))"});
}

TEST(Contrib, OpsOfNewerRuntimesKeepTheShape) {
  const std::string inputs =
      "float[b, s, 12] x, float[b, s, 1] gate, float[12] v, int64[3, b, s] at, float[9, 3] turn";
  for (const std::string node :
       {"y = com.microsoft.GatedAdd (x, x, gate)", "y = com.microsoft.GatedRMSNorm (x, v, x)",
        "y = com.microsoft.ScaledSiLU (x)",
        "y = com.microsoft.MRotaryEmbedding <mrope_section = [1, 1, 1], num_heads = 2> (x, at, turn, turn)",
        "decay, y = com.microsoft.LinearAttentionGate (x, v, v, x)"})
    EXPECT_EQ(type_of_y(inputs, node), "float[b, s, 12]") << node;
}

TEST(Contrib, OpsForGpusKeepOrHalveTheirInput) {
  const std::string inputs =
      "float16[b, s, 8] x, float16[8] v, float16[8, 5] m, uint8[6, 8] rows, int8[b, s, 8] q";
  const auto type_after = [&](const std::string& call) {
    return type_of_y(inputs, "y = com.microsoft." + call);
  };
  for (const std::string call :
       {"BiasAdd (x, v, x)", "BiasSoftmax (x, v)", "GroupNorm (x, v, v)", "SkipGroupNorm (x, v, v, x)"})
    EXPECT_EQ(type_after(call), "float16[b, s, 8]") << call;
  for (const std::string call : {"GemmFastGelu (x, m)", "FusedMatMulActivation (x, m)"})
    EXPECT_EQ(type_after(call), "float16[b, s, 5]") << call;
  for (const std::string call :
       {"QOrderedGelu (q, $1.0, $1.0)", "QOrderedLayerNormalization (q, $1.0, v, v, $1.0)"})
    EXPECT_EQ(type_after(call), "int8[b, s, 8]") << call;
  EXPECT_EQ(type_after("BiasSplitGelu (x, v)"), "float16[b, s, 4]");
  EXPECT_EQ(type_after("MatMulBlockQuantizedFp8Weight (x, rows, v)"), "float16[b, s, 6]");
  EXPECT_EQ(type_after("QLinearReduceMean <axes = [1], keepdims = 0> (q, $1.0)"), "int8[b, 8]");
}

TEST(Contrib, UnfoldAgreesWithTheRuntime) {
  expect_runtime_agrees("float[b, n, 3] x",
                        "y = com.microsoft.UnfoldTensor <dim = 1, size = 4, step = 3> (x)",
                        {{"b", 2}, {"n", 12}});
}

TEST(Contrib, ProjectionsForGpusSetTheLastAxis) {
  const std::string inputs = "float16[b, s, 32] x, uint8[6, 16] w, int8[b, 5] q, int8[5, 7] m";
  const auto type_after = [&](const std::string& outputs, const std::string& call) {
    return type_of_y(inputs, outputs + " = com.microsoft." + call);
  };
  EXPECT_EQ(type_after("y", "MatMulBlockQuantizedFp4Weight (x, w, w)"), "float16[b, s, 6]");
  EXPECT_EQ(type_after("y, sum", "MatMulNBitsMlp <N = 9> (x, x)"), "float16[b, s, 9]");
  EXPECT_EQ(type_after("a, k, y", "MatMulNBitsQkv <Nq = 8, Nkv = 4> (x)"), "float16[b, s, 4]");
  EXPECT_EQ(type_after("y", "SwiGLU (x)"), "float16[b, s, 16]");
  EXPECT_EQ(type_after("y", "SwiGLU (x, x)"), "float16[b, s, 32]");
  EXPECT_EQ(type_after("y", "QOrderedMatMul (q, $1.0, m)"), "int8[b, 7]");
  EXPECT_EQ(type_after("y", "GemmFloat8 <transB = 1, dtype = 16> (w, w)"), "bfloat16[6, 6]");
}

TEST(Contrib, ExpertsKeepTheShape) {
  EXPECT_EQ(
      type_of_y("float16[b, s, 8] x, float16[t, 4] r, uint8[4, 8, 8] w", "y = com.microsoft.QMoE (x, r, w)"),
      "float16[b, s, 8]");
}

}  // namespace
}  // namespace onnxsplit::test
