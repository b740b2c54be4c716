#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Linear, ProductsAgreeWithTheRuntime) {
  expect_runtime_agrees("float[b, 1, m, k] x, float[3, k, n] z, float[k] v", R"(
    p = MatMul (x, z)  q = MatMul (x, v)  r = MatMul (v, z)  e = Einsum <equation = "...mk,hkn->...nh"> (x, z)
    y = Gemm <transA = 1> (r, r))",
                        {{"b", 2}, {"m", 4}, {"k", 5}, {"n", 6}});
}

TEST(Linear, GemmTakesAnyRankSinceOpset29) {
  const std::string inputs = "float[b, s, 4] x, float[b, 4, s] t, float[4] v, float[6, 4] w";
  EXPECT_EQ(type_of_y(inputs, "y = Gemm <transB = 1> (x, w)", 29), "float[b, s, 6]");
  EXPECT_EQ(type_of_y(inputs, "y = Gemm <transA = 1, transB = 1> (t, w)", 29), "float[b, s, 6]");
  EXPECT_EQ(type_of_y(inputs, "y = Gemm <transA = 1, transB = 1> (v, w)", 29), "float[6]");
  EXPECT_EQ(type_of_y("float[] x, float[4, 6] w", "y = Gemm (x, w)", 29), "float[...]");
  EXPECT_EQ(type_of_y("float[] x, float[4, 6] w", "y = Gemm (x, w)", 28), "float[unknown_1, 6]");
}

TEST(Linear, AttentionGrowsItsCache) {
  expect_runtime_agrees("float[b, s, 32] q, float[b, s, 16] k, float[b, 2, p, 8] c", R"(
    y, keys, values = Attention <q_num_heads = 4, kv_num_heads = 2> (q, k, k, "", c, c))",
                        {{"b", 2}, {"s", 3}, {"p", 4}}, 23);
}

TEST(Linear, StatisticsHaveTheirTypeEvenWithNoRank) {
  EXPECT_EQ(type_of_y("float16[] x, float16[4] gain", "a, y = LayerNormalization (x, gain)"), "float[...]");
}

TEST(Linear, NormsGiveTheirStatistics) {
  expect_runtime_agrees("float[b, s, 4] x, float[4] w",
                        "a, mean, scale = LayerNormalization (x, w)  y = RMSNormalization (a, w)",
                        {{"b", 2}, {"s", 3}}, 23);
}

}  // namespace
}  // namespace onnxsplit::test
