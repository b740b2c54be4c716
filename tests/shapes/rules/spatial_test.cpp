#include <random>

#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Spatial, ConvAndPoolingAgreeWithTheRuntimeOnRandomSizes) {
  std::mt19937 random(5);
  const auto pick = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int round = 0; round < 100; ++round) {
    const int64_t kernel = pick(1, 4);
    const bool same = round % 4 == 0;
    const int64_t dilation = same ? 1 : pick(1, 2);
    const std::string pads = same ? R"(auto_pad = "SAME_UPPER")"
                                  : fmt::format("pads = [{}, {}]", pick(0, kernel - 1), pick(0, kernel - 1));
    const std::string sweep = fmt::format("kernel_shape = [{}], strides = [{}], dilations = [{}], {}", kernel,
                                          pick(1, same ? kernel : 3), dilation, pads);
    expect_runtime_agrees(
        fmt::format("float[1, 2, n] x, float[2, 2, {}] w", kernel),
        fmt::format(
            "c = Conv <{0}> (x, w)  t = ConvTranspose <{0}> (x, w)  m = MaxPool <{0}, ceil_mode = {1}> (x)"
            "y = AveragePool <{0}, ceil_mode = {1}> (x)",
            sweep, same ? 0 : pick(0, 1)),
        {{"n", pick(7, 20)}}, 22);
  }
}

TEST(Spatial, StridesComposeIntoOneDivision) {
  EXPECT_EQ(type_of_y("float[1, 2, h] x, float[2, 2, 7] w", R"(
    c = Conv <strides = [2], pads = [3, 3]> (x, w)  y = MaxPool <kernel_shape = [3], strides = [2], pads = [1, 1]> (c))"),
            "float[1, 2, (h + 3)//4]");
}

TEST(Spatial, Resize) {
  expect_runtime_agrees("float[h, k] x",
                        R"(a = Resize (x, "", $[0.5, 2.0])  s = Shape (x)  y = Resize (a, "", "", s))",
                        {{"h", 7}, {"k", 3}});
  EXPECT_EQ(type_of_y("float[h, 10] x", R"(y = Resize (x, "", $[0.3, 0.7]))"), "float[unknown_1, 7]");
}

}  // namespace
}  // namespace onnxsplit::test
