#include <random>

#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Indexing, SliceAgreesWithTheRuntimeOnRandomSizes) {
  std::mt19937 random(3);
  const auto index = [&](int64_t far) {
    return random() % 5 == 0 ? far : static_cast<int64_t>(random() % 21) - 10;
  };
  for (int round = 0; round < 150; ++round) {
    const auto step = static_cast<int64_t>(1 + (random() % 3)) * (round % 3 == 0 ? -1 : 1);
    const int64_t start = index(round % 2 == 0 ? INT64_MAX : INT64_MIN);
    const int64_t end = index(step > 0 ? INT64_MAX : INT64_MIN);
    expect_runtime_agrees("float[2, n] x",
                          fmt::format("y = Slice (x, $[{}], $[{}], $[-1], $[{}])", start, end, step),
                          {{"n", random() % 9}});
  }
}

TEST(Indexing, SliceKnowsThatMinusZeroIsTheStart) {
  for (const int64_t k : {0, 2, 9})
    expect_runtime_agrees("float[n] x, float[k] z",
                          "k = Shape (z)  s = Neg (k)  y = Slice (x, s, $[2147483647])",
                          {{"n", 5}, {"k", k}});
}

TEST(Indexing, SliceGivesPlainExpressions) {
  EXPECT_EQ(type_of_y("float[n] x", "y = Slice (x, $[0], $[4])"), "float[min(4, n)]");
  EXPECT_EQ(type_of_y(R"(float[past] c, float["past + seq"] x)",
                      "p = Shape (c)  y = Slice (x, p, $[9223372036854775807])"),
            "float[seq]");
}

TEST(Indexing, SplitAgreesWithTheRuntimeOnRandomSizes) {
  std::mt19937 random(4);
  for (int round = 0; round < 20; ++round) {
    const auto part = static_cast<int64_t>(1 + (random() % 6));
    expect_runtime_agrees("float[n, 2] x", "a, b, y = Split <num_outputs = 3> (x)", {{"n", part + 4}}, 18);
    expect_runtime_agrees("float[2, n] x", "a, b, y = Split <axis = -1> (x)", {{"n", 3 * part}},
                          round % 2 == 0 ? 11 : 13);
    expect_runtime_agrees(
        "float[n] x", "n = Shape (x)  r = Sub (n, $1)  s = Concat <axis = 0> ($[1], r)  a, y = Split (x, s)",
        {{"n", part}}, 13);
  }
}

TEST(Indexing, GatherNdChecksItsBatchDims) {
  const std::string inputs = "float[b, 3, n] x, int64[b, k, 1] i";
  expect_runtime_agrees(inputs, "y = GatherND <batch_dims = 1> (x, i)", {{"b", 2}, {"n", 4}, {"k", 5}});
  EXPECT_THAT(invalid_in(inputs, "y = GatherND <batch_dims = -2147483647> (x, i)"), HasSubstr("do not fit"));
}

TEST(Indexing, SplitAtEveryOpset) {
  EXPECT_EQ(type_of_y("float[n, 6] x", "a, y = Split <axis = -1, split = [2, 4]> (x)", 2), "float[n, 4]");
  EXPECT_EQ(type_of_y("float[n, 7] x", "a, b, y = Split <axis = 1, num_outputs = 3> (x)", 18), "float[n, 1]");
  EXPECT_EQ(type_of_y("float[n, 7] x, int64[k] sizes", "a, y = Split <axis = 1> (x, sizes)", 13),
            "float[n, unknown_2]");
}

TEST(Indexing, AnInvalidSplitIsReportedWithItsNumbers) {
  EXPECT_EQ(invalid_in("float[7] x", R"(["qkv"] a, y = Split (x, $[2, 4]))"),
            "Split node 'qkv' is invalid: its sizes [2, 4] add up to 6, but the axis has 7");
  EXPECT_THAT(invalid_in("float[7] x", "a, y = Split (x)", 13), HasSubstr("7 does not divide into 2"));
  EXPECT_THAT(invalid_in("float[7] x", "a, y = Split (x, $[7])"), HasSubstr("for 2 outputs"));
  EXPECT_THAT(invalid_in("float[7] x", "a, y = Split <num_outputs = 3> (x)"),
              HasSubstr("num_outputs=3 but 2 outputs"));
  EXPECT_THAT(invalid_in("float[7] x", "a, y = Split <num_outputs = 2> (x, $[3, 4])"),
              HasSubstr("both sizes and num_outputs"));
  EXPECT_THAT(invalid_in("float[8] x", "a, y = Split <axis = 1> (x)", 13),
              HasSubstr("axis 1 is out of range for rank 1"));
}

}  // namespace
}  // namespace onnxsplit::test
