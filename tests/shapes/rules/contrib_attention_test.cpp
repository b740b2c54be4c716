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

TEST(ContribAttention, QuantizedAttentionAgreesWithTheRuntime) {
  expect_runtime_agrees("uint8[b, s, 8] x, uint8[8, 24] w0, float[24] w1, float[2, b, 2, p, 4] c", R"(
    y, present = com.microsoft.QAttention <num_heads = 2> (x, w0, w1, $1.0, $1.0, "", "", "", c))",
                        {{"b", 3}, {"s", 5}, {"p", 6}});
}

TEST(ContribAttention, AMaskedDecoderWritesIntoItsBuffer) {
  expect_runtime_agrees("float[b, 1, 8] q, float[b, 2, p, 4] c", R"(
    past = Cast <to = 6> ($[2])
    y, keys, values = com.microsoft.DecoderMaskedMultiHeadAttention <num_heads = 2, past_present_share_buffer = 1>
        (q, q, q, "", "", c, c, past))",
                        {{"b", 3}, {"p", 6}});
}

TEST(ContribAttention, OpsForGpusFollowTheirDefinitions) {
  const std::string inputs =
      "float16[b, s, 8] x, float16[t, 8] tokens, float16[t, 2, 3, 4] packed, float16[8, 24] w, float16[2, b, "
      "2, p, 4] c, "
      "float16[n, 16, 1, 4] pages, float16[32, 2] table, int8[b, s, 8] q";
  const auto type_after = [&](const std::string& outputs, const std::string& call) {
    return type_of_y(inputs, outputs + " = com.microsoft." + call);
  };
  EXPECT_EQ(
      type_after(
          "out, y",
          R"(DecoderMaskedSelfAttention <num_heads = 2, past_present_share_buffer = 1> (x, w, "", "", c))"),
      "float16[2, b, 2, p, 4]");
  EXPECT_EQ(type_after("y", "PackedAttention <num_heads = 2> (tokens, w)"), "float16[t, 8]");
  EXPECT_EQ(type_after("y", "PackedMultiHeadAttention <num_heads = 2> (packed)"), "float16[t, 8]");
  EXPECT_EQ(
      type_after("y", R"(PagedAttention <num_heads = 2, kv_num_heads = 1> (tokens, "", "", pages, pages))"),
      "float16[t, 4]");
  EXPECT_EQ(type_after("y", "LongformerAttention <num_heads = 2> (x, w)"), "float16[b, s, 8]");
  EXPECT_EQ(type_after("y", "QOrderedLongformerAttention <num_heads = 2> (q, $1.0)"), "int8[b, s, 8]");
  EXPECT_EQ(type_after("out, y", "DecoderAttention <num_heads = 2> (x, x)"), "float16[s, 2, unknown_1, 4]");
  EXPECT_EQ(type_after("y", "RelativePositionBias (table, $5, $7)"), "float16[1, 2, 5, 7]");
  EXPECT_EQ(type_after("y", "GatedRelativePositionBias <num_heads = 2> (x)"), "float16[b, 2, s, s]");
}

TEST(ContribAttention, SparseAttentionKeepsItsBuffers) {
  const std::string inputs =
      "float[b, s, 64] qkv, float[b, 2, 32, 8] c, int32[1, 3] rows, int32[1, 3] columns, int32 total, "
      "int32[b] lengths";
  const std::string node =
      R"( = com.microsoft.SparseAttention <num_heads = 4, kv_num_heads = 2, sparse_block_size = 16>
      (qkv, "", "", c, c, rows, columns, total, lengths))";
  EXPECT_EQ(type_of_y(inputs, "y, keys, values" + node), "float[b, s, 32]");
  EXPECT_EQ(type_of_y(inputs, "out, keys, y" + node), "float[b, 2, 32, 8]");
}

TEST(ContribAttention, PaddingComesBackAsItWasRemoved) {
  const std::string inputs = "float[b, s, 8] x, int32[b] counts";
  EXPECT_EQ(type_of_y(inputs, R"(
    tokens, offsets, starts, longest = com.microsoft.RemovePadding (x, counts)
    y = com.microsoft.RestorePadding (tokens, offsets))"),
            "float[b, s, 8]");
  EXPECT_EQ(type_of_y(inputs, "tokens, offsets, y, longest = com.microsoft.RemovePadding (x, counts)"),
            "int32[b + 1]");
  EXPECT_EQ(type_of_y(inputs, "y, offsets, starts, longest = com.microsoft.RemovePadding (x, counts)"),
            "float[unknown_1, 8]");
}

TEST(ContribAttention, OrderedAttentionIsAsWideAsItsValues) {
  EXPECT_EQ(type_of_y("float16[b, s, 8] x, float k, int8[8, 8] w, int8[8, 4] v", R"(
    q = com.microsoft.QuantizeWithOrder (x, k)
    a = com.microsoft.QOrderedAttention (q, k, k, k, k, w, w, v)
    y = com.microsoft.DequantizeWithOrder <to = 10> (a, k))"),
            "float16[b, s, 4]");
}

TEST(ContribAttention, ARotatedPairHasTheTypeOfItsHeads) {
  EXPECT_EQ(type_of_y("float[b, s, 8] e, float16[b, 4, s, 8] q, float16[b, 2, s, 8] k",
                      "rotated, y = com.microsoft.GemmaRotaryEmbedding (e, q, q, k, k)"),
            "float16[b, 2, s, 8]");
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
