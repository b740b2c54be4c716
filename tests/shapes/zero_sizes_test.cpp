#include "shapes/zero_sizes.h"

#include "shapes/dim/dim_parser.h"
#include "support/every_size.h"

namespace onnxsplit::test {
namespace {

TEST(ZeroSizes, RecordsOnlyThePresumptionsThatAnAnswerNeeds) {
  ZeroSizes zeros({"b", "s", "p"});
  EXPECT_TRUE(zeros.zero_implies(parse_dim("2*b"), parse_dim("b*s")));
  EXPECT_THAT(zeros.relied_on(), IsEmpty());
  EXPECT_TRUE(zeros.zero_implies(parse_dim("b*s"), parse_dim("b")));
  EXPECT_THAT(zeros.relied_on(), ElementsAre("s"));
  EXPECT_FALSE(zeros.zero_implies(parse_dim("s - p"), 1));
}

TEST(ZeroSizes, AShapeStaysPlainWhereTheModelCannotRunAtZero) {
  // At s = 0 the Reshape would copy the 4, and the counts would differ.
  EXPECT_EQ(shape_for_every_size(R"(g (float[b, s, 4] x) => (y) {
    form = Shape (x)  rows = Flatten <axis = 2> (x)  y = Reshape (rows, form) })"),
            "[b, s, 4]");
}

TEST(ZeroSizes, AComputedZeroInAReshapeCopies) {
  EXPECT_EQ(shape_for_every_size(
                R"(g (float[a, 6] x, float[b] z) => (y) <int64[1] rest = {-1}, int64[1] last = {1}> {
    n = Shape (z)  form = Concat <axis = 0> (n, rest)  r = Reshape (x, form)  y = ReduceSum <keepdims = 0> (r, last) })"),
            "[a + b - a*min(1, b)]");
}

TEST(ZeroSizes, AnEntryThatMayBeNegativeIsNotGuessedFromAnEmptyTensor) {
  EXPECT_EQ(shape_for_every_size(R"(g (float[a, 2] x, float[b] z) => (y) <int64[1] one = {1}> {
    rows = Shape <end = 1> (x)  n = Shape (z)  less = Sub (n, one)  form = Concat <axis = 0> (rows, less)
    y = Reshape (x, form) })"),
            "[a, unknown_1]");
}

TEST(ZeroSizes, AnEmptyPartOfAConcatNeedNotFit) {
  EXPECT_EQ(
      shape_for_every_size(
          R"(g (float[n, 2] x, float[m, k] z) => (y, first) <int64[1] from = {0}, int64[1] to = {2}, int64[1] axis = {1}> {
    two = Slice (z, from, to, axis)  y = Concat <axis = 0> (x, two)  first = Concat <axis = 0> (two, x) })"),
      "[m + n, min(1, k, m)*min(1, n)*min(2, k) + 2*min(1, n) + min(2, k) - 2*min(1, k, m)*min(1, n) - "
      "min(1, n)*min(2, k)]");
}

TEST(ZeroSizes, NorNeedOneThatTheModelCutsDownToNothing) {
  EXPECT_EQ(shape_for_every_size(
                R"(g (float[n, 2] x, float[m, k] z) => (y) <int64[1] from = {2}, int64[1] to = {9}> {
    rest = Slice (z, from, to)  y = Concat <axis = 0> (rest, x) })"),
            "[max(0, min(9, m) - 2) + n, k*min(1, k, max(0, min(9, m) - 2))*min(1, n) + k + 2*min(1, n) - "
            "k*min(1, n) - 2*min(1, k, max(0, min(9, m) - 2))*min(1, n)]");
}

TEST(ZeroSizes, ALoopOfNoPassesStacksNoSizes) {
  EXPECT_EQ(shape_for_every_size(R"(g (float[n] x, float[m] z) => (y) {
    count = Size (x)
    y = Loop (count, "") <body = b (int64 i, bool go) => (bool more, float[?] each) { more = Identity (go)  each = Neg (z) }> })"),
            "[n, m*min(1, n)]");
}

TEST(ZeroSizes, AConvolutionsOutputIsNeverEmpty) {
  EXPECT_EQ(shape_for_every_size(R"(g (float[1, 1, n] x, float[1, 1, 2] w) => (y) {
    c = Conv (x, w)  form = Shape <start = 2> (c)  y = Reshape (c, form) })"),
            "[n - 1]");
}

}  // namespace
}  // namespace onnxsplit::test
