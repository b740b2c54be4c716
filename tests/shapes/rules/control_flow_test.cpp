#include "support/every_size.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kBranches =
    R"(y = If (c) <then_branch = t () => (p) { p = Concat <axis = 0> (x, x) }, else_branch = e () => (q) { q = Neg (x) }>)";

TEST(ControlFlow, IfKeepsWhatItsBranchesShare) {
  EXPECT_EQ(type_of_y("float[n, m] x, bool c", kBranches), "float[unknown_1, m]");
}

TEST(ControlFlow, IfOnASizeIsExact) {
  for (const int64_t n : {2, 3, 4})
    expect_runtime_agrees("float[n] x", std::string("s = Size (x)  c = Greater (s, $3) ") + kBranches,
                          {{"n", n}});
}

TEST(ControlFlow, ALoopForgetsASizeThatGrows) {
  const std::string loop = R"(= Loop ($3, "", x) <body = b (i, go, v) => (more, next, each) {
    more = Identity (go)  next = Concat <axis = 0> (v, x)  each = Neg (x) }>)";
  EXPECT_THAT(type_of_y("float[n, 2] x", "y, stacked " + loop),
              testing::MatchesRegex(R"(float\[unknown_..?, 2\])"));
  EXPECT_EQ(type_of_y("float[n, 2] x", "grown, y " + loop), "float[3, n, 2]");
}

TEST(ControlFlow, ALoopMayFillASequence) {
  EXPECT_EQ(type_of_y("float[n, 2] x, int64 count", R"(e = SequenceEmpty ()
    s = Loop (count, "", e) <body = b (i, go, v) => (go, next) { next = SequenceInsert (v, x) }>
    y = ConcatFromSequence <axis = 1> (s))"),
            "float[n, unknown_1]");
}

TEST(ControlFlow, ScanAgreesWithTheRuntime) {
  expect_runtime_agrees("float[2] h, float[2, n] x",
                        R"(last, y = Scan (h, x) <num_scan_inputs = 1, scan_input_axes = [1],
    body = b (float[2] state, float[2] item) => (float[2] next, float[4] each) { next = Add (state, item)  each = Concat <axis = 0> (state, item) }>)",
                        {{"n", 5}});
}

TEST(ControlFlow, AConditionThatRepeatsTheTripCountEndsNothingEarly) {
  const auto loop = [](const std::string& step) {
    return R"(n = Size (x)  go = Less ($0, n)  last, y = Loop (n, go, $0) <body = b (int64 pass, bool c, int64 i) =>
      (bool more, int64 j, float each) { j = Add (i, $)" +
           step + ")  more = Less (j, n)  each = Gather (x, i) }>";
  };
  EXPECT_EQ(type_of_y("float[t] x", loop("1")), "float[t]");
  EXPECT_THAT(type_of_y("float[t] x", loop("2")), HasSubstr("unknown"));
}

TEST(ControlFlow, AStoredRankIsNoProofWhereASizeChoosesTheRank) {
  EXPECT_EQ(shape_for_every_size(R"(g (float[n] x) => (float[n] y) <int64 one = {1}, int64[1] axes = {0}> {
    size = Size (x)  c = Equal (size, one)
    y = If (c) <then_branch = t () => (p) { p = Squeeze (x, axes) }, else_branch = e () => (q) { q = Identity (x) }> })"),
            "no rank");
}

}  // namespace
}  // namespace onnxsplit::test
