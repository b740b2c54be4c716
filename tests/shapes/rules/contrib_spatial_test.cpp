#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

#ifdef __aarch64__
constexpr bool kIsArm = true;
#else
constexpr bool kIsArm = false;
#endif

TEST(ContribSpatial, BlockedOpsAgreeWithTheRuntime) {
  if (kIsArm) skip("needs the blocked ops, which the runtime has only on x86");
  expect_runtime_agrees("float[n, h, 9, 16] x, float[32, 16, 3, 3] w", R"(
    blocked = com.microsoft.nchwc.ReorderInput <channels_last = 1> (x)
    c = com.microsoft.nchwc.Conv <strides = [2, 1], pads = [1, 0, 1, 0]> (blocked, w)
    p = com.microsoft.nchwc.MaxPool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1> (c)
    u = com.microsoft.nchwc.Upsample <scales = [1, 1, 2, 3]> (p)
    g = com.microsoft.nchwc.GlobalAveragePool (u)
    y = com.microsoft.nchwc.ReorderOutput <channels = 30, channels_last = 1> (u))",
                        {{"n", 2}, {"h", 11}});
}

TEST(ContribSpatial, OtherBlockedPoolsAgreeWithTheRuntime) {
  if (kIsArm) skip("needs the blocked ops, which the runtime has only on x86");
  expect_runtime_agrees("float[n, 16, h, 9] x", R"(
    a = com.microsoft.nchwc.AveragePool <kernel_shape = [3, 2], strides = [2, 1]> (x)
    y = com.microsoft.nchwc.GlobalMaxPool (a))",
                        {{"n", 2}, {"h", 11}});
}

TEST(ContribSpatial, ConvolutionsAgreeWithTheRuntime) {
  expect_runtime_agrees("float[n, 4, h, 9] x, float[6, 4, 3, 2] w0",
                        R"(y = com.microsoft.FusedConv <activation = "Relu", strides = [2, 1]> (x, w0))",
                        {{"n", 2}, {"h", 11}});
  expect_runtime_agrees("uint8[n, h, 9, 4] x, uint8[6, 4, 3, 2] w0, uint8 z",
                        "y = com.microsoft.QLinearConv <channels_last = 1, strides = [2, 1]> (x, $1.0, z, "
                        "w0, $1.0, z, $1.0, z)",
                        {{"n", 2}, {"h", 11}});
}

TEST(ContribSpatial, ChannelsThatAProcessorMayPadAreUnknown) {
  EXPECT_EQ(type_of_y("float[n, 24, h, w] x", "y = com.microsoft.nchwc.ReorderInput (x)"),
            "float[n, unknown_1, h, w]");
}

TEST(ContribSpatial, OnlyOneChannelsLastConvolutionTurnsItsWeights) {
  EXPECT_EQ(type_of_y("float[n, 9, 9, 4] x, float[6, 3, 2, 4] w", "y = com.microsoft.NhwcConv (x, w)"),
            "float[n, 7, 8, 6]");
  EXPECT_EQ(type_of_y("float[n, 9, 9, 4] x, float[6, 4, 3, 2] w", "y = com.microsoft.NhwcFusedConv (x, w)"),
            "float[n, 7, 8, 6]");
}

}  // namespace
}  // namespace onnxsplit::test
