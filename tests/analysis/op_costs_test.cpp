#include "analysis/op_costs.h"

#include "shapes/inference.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

/// Of the last node; its flops are -1 if they are unknown.
OpCost last_cost(const std::string& inputs, const std::string& nodes) {
  const Model model = load(
      fmt::format(R"(<ir_version: 11, opset_import: ["" : 23, "com.microsoft" : 1]> g ({}) => (y) {{ {} }})",
                  inputs, nodes));
  return product_cost(model.graph.nodes.back(), infer_shapes(model).types).value_or(OpCost{.flops = -1});
}

double flops_of(const std::string& inputs, const std::string& nodes) {
  return last_cost(inputs, nodes).flops;
}

TEST(OpCosts, CountProducts) {
  EXPECT_EQ(flops_of("float[5, 2, 3] a, float[3, 7] b", "y = MatMul (a, b)"), 2 * 5 * 2 * 3 * 7);
  EXPECT_EQ(flops_of("float[3, 2] a, float[7, 3] b", "y = Gemm <transA = 1, transB = 1> (a, b)"),
            2 * 2 * 3 * 7);
  EXPECT_EQ(flops_of("float[5, 2, 3] a, float[5, 7, 3] b",
                     R"(y = Einsum <equation = "...id,...jd->...ij"> (a, b))"),
            2 * 5 * 2 * 3 * 7);
  EXPECT_EQ(flops_of("float[1, 4, 8, 8] x, float[6, 2, 3, 3] k", "y = Conv <group = 2> (x, k)"),
            2 * (6 * 6 * 6) * (2 * 3 * 3));
  EXPECT_EQ(
      flops_of("float[1, 4, 8, 8] x, float[4, 5, 2, 2] k", "y = ConvTranspose <strides = [2, 2]> (x, k)"),
      2 * (4 * 8 * 8) * (5 * 2 * 2));
  EXPECT_EQ(flops_of("float[9, 2, 3] x, float[1, 20, 3] k, float[1, 20, 5] r",
                     "y = LSTM <hidden_size = 5> (x, k, r)"),
            2 * 9 * 2 * 20 * (3 + 5));
}

TEST(OpCosts, CountQuantizedProductsAsTheirPlainForms) {
  EXPECT_EQ(flops_of("float[2, 32] a, uint8[7, 1, 16] b, float[7] s",
                     "y = com.microsoft.MatMulNBits <K = 32, N = 7, bits = 4, block_size = 32> (a, b, s)"),
            2 * 2 * 32 * 7);
  EXPECT_EQ(flops_of("uint8[1, 4, 8, 8] x, uint8[6, 4, 1, 1] k, float s, uint8 z",
                     "y = QLinearConv (x, s, z, k, s, z, s, z)"),
            2 * 6 * 64 * 4);
}

TEST(OpCosts, CountEachFormOfAttentionAlike) {
  // 4 heads of 8, with 3 new tokens after 5 old ones.
  constexpr int kFlops = 2 * 2 * (4 * 3 * 8) * (5 + 3);
  EXPECT_EQ(flops_of("float[1, 4, 3, 8] q, float[1, 2, 3, 8] k, float[1, 2, 5, 8] p",
                     R"(y, a, b = Attention (q, k, k, "", p, p))"),
            kFlops);
  EXPECT_EQ(flops_of("float[1, 3, 32] q, float[1, 4, 5, 8] p",
                     R"(y = com.microsoft.MultiHeadAttention <num_heads = 4> (q, q, q, "", "", "", p, p))"),
            kFlops);
  EXPECT_EQ(flops_of("float[1, 3, 64] q, float[1, 2, 100, 8] p, int32[1] n",
                     R"(total = Constant <value = int32 {8}> ()
                        y, a, b = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2> (q, "", "", p, p, n, total))"),
            kFlops);
  EXPECT_EQ(flops_of("float[1, 3, 32] x, float[32, 96] k, float[96] b, float[2, 1, 4, 5, 8] p",
                     R"(y, a = com.microsoft.Attention <num_heads = 4> (x, k, b, "", p))"),
            kFlops + (2 * 3 * 32 * 96));
}

TEST(OpCosts, CountTheScoresThatAFusedAttentionHolds) {
  const auto scratch_with = [](const std::string& attributes) {
    return last_cost("float[1, 10, 32] q",
                     "y = com.microsoft.MultiHeadAttention <num_heads = 4" + attributes + "> (q, q, q)")
        .scratch_bytes;
  };
  EXPECT_EQ(scratch_with(""), 0);
  EXPECT_EQ(scratch_with(", unidirectional = 1"), (4 + 1) * 10 * 10 * 4);
}

TEST(OpCosts, GiveNothingWhereTheyDoNotKnow) {
  EXPECT_EQ(flops_of("float[1, 8, 1] x", "y = DFT (x)"), -1);
  EXPECT_EQ(flops_of("float[] a, float[3, 7] b", "y = MatMul (a, b)"), -1);
}

}  // namespace
}  // namespace onnxsplit::test
