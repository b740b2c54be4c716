#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Arithmetic, EitherOfTwoSymbolsMayBeTheOneThatIsStretched) {
  EXPECT_EQ(type_of_y("float[a, 1, c] x, float[b, d, 4] z", "y = Less (x, z)"),
            "bool[max(a, b)*min(1, a, b), d, 4]");
  EXPECT_THAT(invalid_in("float[2] x, float[3] z", "y = Add (x, z)"),
              HasSubstr("[2] and [3] do not broadcast"));
}

TEST(Arithmetic, FollowsTheIdiomForExpand) {
  EXPECT_EQ(type_of_y("float[b, s] x, float[1, 1, 4] z", R"(
    s = Shape (x)  form = Concat <axis = 0> (s, $[-1])  rank = Shape (form)  ones = ConstantOfShape <value = int64[1] {1}> (rank)
    keep = Mul (ones, $-1)  kept = Equal (form, keep)  target = Where (kept, ones, form)  y = Expand (z, target))"),
            "float[b, s, 4]");
}

TEST(Arithmetic, ASlopeStretchesItsInputInTheRuntime) {
  expect_runtime_agrees("float[1, 3] x, float[n, 3] slope", "y = PRelu (x, slope)", {{"n", 2}});
}

TEST(Arithmetic, Reductions) {
  EXPECT_EQ(type_of_y("float[a, b, c] x", "y = ReduceMean <keepdims = 0> (x, $[-1, 0])"), "float[b]");
  EXPECT_EQ(type_of_y("float[a, b] x", "y = ReduceMean <axes = [1]> (x)", 13), "float[a, 1]");
  EXPECT_EQ(type_of_y("float[a, b] x", "s = Shape (x)  p = ReduceProd (s)  y = Reshape (x, p)"),
            "float[a*b]");
}

}  // namespace
}  // namespace onnxsplit::test
