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
