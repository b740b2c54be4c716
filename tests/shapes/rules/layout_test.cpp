#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Layout, Reshape) {
  EXPECT_EQ(type_of_y("float[b, s, 64] x", "y = Reshape (x, $[0, 0, -1, 16])"), "float[b, s, 4, 16]");
  EXPECT_EQ(type_of_y("float[b, s, 64] x", "y = Reshape (x, $[-1, 32])"), "float[2*b*s, 32]");
  EXPECT_EQ(type_of_y("float[b, 6] x, int64[1] k", "f = Concat <axis = 0> (k, $[3])  y = Reshape (x, f)"),
            "float[2*b, 3]");
  EXPECT_THAT(invalid_in("float[2, 3] x", "y = Reshape (x, $[4, -1])"),
              HasSubstr("[2, 3] cannot be reshaped to [4, -1]"));
}

TEST(Layout, SqueezeWithNoAxesHasNoRankWhileASizeMayBeOne) {
  EXPECT_EQ(type_of_y("float[1, 3] x", "y = Squeeze (x)"), "float[3]");
  EXPECT_EQ(type_of_y("float[1, n] x", "y = Squeeze (x)"), "float[...]");
}

TEST(Layout, FollowsTheIdiomForPads) {
  expect_runtime_agrees("float[a, b] x", R"(
    s = Shape <end = 1> (x)  zeros = ConstantOfShape <value = int64[1] {0}> ($[2])  all = Concat <axis = 0> ($[1], s, zeros)
    pairs = Reshape (all, $[-1, 2])  back = Slice (pairs, $[-1], $[-9223372036854775807], $[0], $[-1])
    t = Transpose (back)  pads = Reshape (t, $[-1])  y = Pad (x, pads))",
                        {{"a", 2}, {"b", 3}});
}

TEST(Layout, AgreesWithTheRuntime) {
  expect_runtime_agrees("float[n, 8, h, 2] x", R"(
    d = DepthToSpace <blocksize = 2> (x)  s = SpaceToDepth <blocksize = 2> (d)  t = Tile (s, $[2, 1, 3, 1])
    u = Unsqueeze (t, $[0, -1])  y = Flatten <axis = -3> (u))",
                        {{"n", 2}, {"h", 3}});
}

}  // namespace
}  // namespace onnxsplit::test
