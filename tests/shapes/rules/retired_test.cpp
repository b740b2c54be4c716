#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Retired, OldOpsAgreeWithTheRuntime) {
  expect_runtime_agrees("float[n, 2, h, v] x", R"(
    a = ImageScaler <scale = 0.5, bias = [0.0, 1.0]> (x)  b = Affine <alpha = 2.0, beta = 1.0> (a)
    c = ScaledTanh <alpha = 2.0, beta = 1.0> (b)  d = ParametricSoftplus <alpha = 2.0, beta = 1.0> (c)
    e = ThresholdedRelu <alpha = 0.5> (d)  f = Scale <scale = 2.0> (e)
    g = MeanVarianceNormalization <across_channels = 1, normalize_variance = 1> (f)
    i = Crop <border = [1, 2, 3, 1]> (g)  j = Crop <border = [1, 2, 0, 0], scale = [4, 5]> (g)
    y = DynamicSlice (i, $[1], $[-1], $[3]))",
                        {{"n", 3}, {"h", 10}, {"v", 20}}, 8);
}

}  // namespace
}  // namespace onnxsplit::test
