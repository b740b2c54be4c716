#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(ContribAttention, AttentionAgreesWithTheRuntime) {
  expect_runtime_agrees(
      "float[b, s, 8] x, float[8, 24] w0, float[24] w1, float[2, b, 2, p, 4] c, float[8, 20] w2, float[20] "
      "w3",
      R"(
    a, present = com.microsoft.Attention <num_heads = 2> (x, w0, w1, "", c)
    y = com.microsoft.Attention <num_heads = 2, qkv_hidden_sizes = [8, 8, 4]> (a, w2, w3))",
      {{"b", 3}, {"s", 5}, {"p", 6}});
}

TEST(ContribAttention, MultiHeadAgreesWithTheRuntime) {
  expect_runtime_agrees("float[b, s, 8] q, float[b, 2, p, 4] c", R"(
    a, keys, values = com.microsoft.MultiHeadAttention <num_heads = 2> (q, q, q, "", "", "", c, c)
    y = com.microsoft.MultiHeadAttention <num_heads = 2> (a, c, c))",
                        {{"b", 3}, {"s", 5}, {"p", 6}});
}

TEST(ContribAttention, RecurrentLayersKeepTheShapeOfTheirState) {
  const std::string inputs = "float[b, s, 8] q, float[b, s, 12] v, float[b, 4, 4, 3] state";
  const std::string node =
      " = com.microsoft.LinearAttention <q_num_heads = 2, kv_num_heads = 4> (q, q, v, state)";
  EXPECT_EQ(type_of_y(inputs, "y, next" + node), "float[b, s, 12]");
  EXPECT_EQ(type_of_y(inputs, "out, y" + node), "float[b, 4, 4, 3]");
  EXPECT_EQ(type_of_y("float[b, 6, s] x, float[6, 1, 4] w, float[b, 6, 3] state",
                      R"(y, next = com.microsoft.CausalConvWithState (x, w, "", state))"),
            "float[b, 6, s]");
}

TEST(ContribAttention, GroupQueryTakesAGrowingCacheOrAWholeBuffer) {
  for (const int64_t past : {3, 16})
    expect_runtime_agrees("float[1, s, 64] qkv, float[1, 2, p, 8] c, float[t] mask", R"(
      size = Size (mask)  total = Cast <to = 6> (size)  last = Sub (size, $[1])  lengths = Cast <to = 6> (last)
      y, keys, values = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2> (qkv, "", "", c, c, lengths, total))",
                          {{"s", 2}, {"p", past}, {"t", 5}});
}

}  // namespace
}  // namespace onnxsplit::test
