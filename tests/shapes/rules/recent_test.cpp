// No runtime that we link has these ops. The shapes are those of their definitions in ONNX 1.24.
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Recent, ADilatedConvolutionKeepsALongerState) {
  const std::string inputs = "float[b, 4, s] x, float[4, 1, 3] w";
  EXPECT_EQ(type_of_y(inputs, "out, y = CausalConvWithState (x, w)", 27), "float[b, 4, 2]");
  EXPECT_EQ(type_of_y(inputs, "out, y = CausalConvWithState <dilation = 2> (x, w)", 29), "float[b, 4, 4]");
}

TEST(Recent, LinearAttentionMayHaveMoreValueHeads) {
  const std::string inputs = "float16[b, s, 8] q, float16[b, s, 12] v, float[b, 4, 4, 3] past";
  const std::string node =
      " = LinearAttention <q_num_heads = 2, kv_num_heads = 2, v_num_heads = 4> (q, q, v, past)";
  EXPECT_EQ(type_of_y(inputs, "y, state" + node, 29), "float16[b, s, 12]");
  EXPECT_EQ(type_of_y(inputs, "out, y" + node, 29), "float[b, 4, 4, 3]");
  EXPECT_EQ(type_of_y(inputs, "out, state, y" + node, 29), "float[b, s, 4, 4, 3]");
  EXPECT_EQ(type_of_y(inputs, "y, state = LinearAttention <q_num_heads = 2, kv_num_heads = 1> (q, q, v)", 29),
            "float16[b, s, 24]");
}

TEST(Recent, ActivationsKeepTheShape) {
  EXPECT_EQ(
      type_of_y("float[b, 4] x",
                "a = SwiGLU (x, x)  c = GeGLU (a, a)  d = Expm1 (c)  e = Log1p (d)  y = LogCumSumExp (e)",
                29),
      "float[b, 4]");
}

TEST(Recent, GroupedMatMulGivesARowForEachSelection) {
  const std::string inputs = "float[m, 4] x, float[8, 4, 6] w, float[8, 6, 4] t, int64[m, 2] i";
  EXPECT_EQ(type_of_y(inputs, "y = GroupedMatMul (x, w, i)", 29), "float[m, 2, 6]");
  EXPECT_EQ(type_of_y(inputs, "y = GroupedMatMul <transB = 1> (x, t, i)", 29), "float[m, 2, 6]");
}

TEST(Recent, PackingRoundsUpToWholeWords) {
  const auto after = [](const std::string& node) { return type_of_y("uint8[n, 11] x", node, 29); };
  EXPECT_EQ(after("y = Pack <bits = 3> (x)"), "uint8[n, 5]");
  EXPECT_EQ(after("y = Pack <bits = 3, output_type = 12> (x)"), "uint32[n, 2]");
  EXPECT_EQ(after("y = Pack <radix = 3, group_size = 5> (x)"), "uint8[n, 3]");
  EXPECT_EQ(after("y = Unpack <bits = 4> (x, $21)"), "uint8[n, 21]");
  EXPECT_THAT(invalid_in("uint8[4] x", "y = Pack <radix = 3, group_size = 99> (x)", 29),
              HasSubstr("do not fit"));
  EXPECT_EQ(
      type_of_y("uint8[36] x",
                R"(y = DequantizePacked <format = "gguf:q4_0", shape = [2, 32], output_dtype = 10> (x))", 29),
      "float16[2, 32]");
}

TEST(Recent, Float6HasAName) {
  EXPECT_EQ(type_of_y("float[n] x", "y = Cast <to = 28> (x)", 28), "float6e3m2[n]");
}

}  // namespace
}  // namespace onnxsplit::test
