#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(ContribRecurrent, LinearAttentionKeepsTheShapeOfItsState) {
  const std::string inputs = "float[b, s, 8] q, float[b, s, 12] v, float[b, 4, 4, 3] state";
  const std::string node =
      " = com.microsoft.LinearAttention <q_num_heads = 2, kv_num_heads = 4> (q, q, v, state)";
  EXPECT_EQ(type_of_y(inputs, "y, next" + node), "float[b, s, 12]");
  EXPECT_EQ(type_of_y(inputs, "out, y" + node), "float[b, 4, 4, 3]");
}

TEST(ContribRecurrent, AFirstCallWithNoStateStillGivesOne) {
  EXPECT_EQ(type_of_y("float[b, s, 8] q, float[b, s, 6] v",
                      "out, y = com.microsoft.LinearAttention <q_num_heads = 2, kv_num_heads = 2> (q, q, v)"),
            "float[b, 2, 4, 3]");
  EXPECT_EQ(type_of_y("float[b, 6, s] x, float[6, 1, 4] w",
                      "out, y = com.microsoft.CausalConvWithState <dilation = 2> (x, w)"),
            "float[b, 6, 6]");
}

TEST(ContribRecurrent, GatedDeltaNetGivesAHeadForEachOfItsValues) {
  const std::string inputs =
      "float16[t, 2, 8] q, float16[t, 4, 3] v, float16[t, 44] packed, float[b, 4, 3, 8] state";
  const std::string apart = R"( = com.microsoft.GatedDeltaNet (q, q, v, "", "", "", state))";
  const std::string packed = R"( = com.microsoft.GatedDeltaNet (packed, "", "", "", "", "", state))";
  EXPECT_EQ(type_of_y(inputs, "y, next" + apart), "float16[t, 4, 3]");
  EXPECT_EQ(type_of_y(inputs, "y, next" + packed), "float16[t, 4, 3]");
  EXPECT_EQ(type_of_y(inputs, "out, y" + packed), "float[b, 4, 3, 8]");
}

TEST(ContribRecurrent, CausalConvolutionsKeepTheirShapes) {
  const std::string inputs =
      "float[b, 6, s] x, float[t, 6] tokens, int32[n] starts, float[6, 1, 4] w, float[b, 6, 3] state";
  const std::string packed = R"( = com.microsoft.VarlenCausalConvWithState (tokens, w, starts, "", state))";
  EXPECT_EQ(type_of_y(inputs, R"(y, next = com.microsoft.CausalConvWithState (x, w, "", state))"),
            "float[b, 6, s]");
  EXPECT_EQ(type_of_y(inputs, "y, next" + packed), "float[t, 6]");
  EXPECT_EQ(type_of_y(inputs, "out, y" + packed), "float[b, 6, 3]");
}

TEST(ContribRecurrent, QuantizedLstmAgreesWithTheRuntime) {
  expect_runtime_agrees(
      "float[s, b, 3] x, uint8[2, 3, 16] w, uint8[2, 4, 16] r, float[2] scale, uint8[2] zero", R"(
    y, hidden, cell = com.microsoft.DynamicQuantizeLSTM <hidden_size = 4, direction = "bidirectional">
        (x, w, r, "", "", "", "", "", scale, zero, scale, zero))",
      {{"s", 5}, {"b", 3}});
}

}  // namespace
}  // namespace onnxsplit::test
