#include "support/proving.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kTwoSizes = R"(g (float[n] x, float[m] z) => (float[n] y, float[m] u) {
  a = Relu (x)  b = Relu (z)  y = Neg (a)  u = Neg (b) })";

std::string verdict_with_names(const std::string& declarations) {
  return verdict(kTwoSizes, edited(kTwoSizes, "u) {", "u) <" + declarations + "> {"));
}

TEST(DimensionNames, MayBeSharedOnlyByAxesThatAreEqual) {
  EXPECT_THAT(verdict_with_names("float[n] a, float[m] b"), is_proven());
  EXPECT_THAT(verdict_with_names("float[first] a, float[second] b"), is_proven());
  EXPECT_THAT(verdict_with_names("float[same] a, float[same] b"),
              is_undecided("gives the name 'same' to axis 0 of 'a' and to axis 0 of 'b'"));
  EXPECT_THAT(verdict_with_names("float[m] a"), is_undecided("the name 'm'"));
  EXPECT_THAT(verdict_with_names("float[dynamic] a, float[dynamic] b"), is_undecided("the name 'dynamic'"));
}

TEST(DimensionNames, MayRestOnTheSourcesOwn) {
  const std::string one_size =
      edited(edited(kTwoSizes, "float[m] z", "float[n] z"), "float[m] u", "float[n] u");
  EXPECT_THAT(verdict(one_size, edited(one_size, "u) {", "u) <float[k] a, float[k] b> {")), is_proven());
  EXPECT_THAT(verdict(one_size, kTwoSizes), is_proven());
  EXPECT_THAT(verdict(kTwoSizes, one_size), is_undecided("axis 0 of 'x' and to axis 0 of 'z'"));
}

TEST(DimensionNames, CountWithinEachShardAlone) {
  const Strings shards = {"g (float[k] x) => (float[k] y) { a = Relu (x)  y = Neg (a) }",
                          "g (float[k] z) => (float[k] u) { b = Relu (z)  u = Neg (b) }"};
  EXPECT_THAT(chain_verdict(kTwoSizes, shards), is_proven());
}

TEST(DimensionNames, CountInSubgraphsAndFunctions) {
  const std::string source = R"(g (float[n] x, float[m] z, bool c) => (float[?] y) {
      y = If (c) <then_branch = a () => (float[n] p) { p = Relu (x) },
                  else_branch = b () => (float[?] q) { q = custom.F (z) }> }
    <domain: "custom", opset_import: ["" : 21]> F (v) => (u) <float[?] t> { t = Neg (v)  u = Abs (t) })";
  EXPECT_THAT(verdict(source, edited(source, "float[?] q", "float[m] q")), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "float[?] q", "float[n] q")), is_undecided("the name 'n'"));
  EXPECT_THAT(verdict(source, edited(source, "float[?] t", "float[n] t")), is_undecided("the name 'n'"));
}

TEST(DimensionNames, OfAFunctionMeanOtherSizesInEachCall) {
  const std::string source = R"(g (float[n] x, float[m] z) => (float[?] y, float[?] u) {
      y = custom.F (x)  u = custom.F (z) }
    <domain: "custom", opset_import: ["" : 21]> F (v) => (r) <float[k] t> { t = Neg (v)  r = Abs (t) })";
  EXPECT_THAT(verdict(source, source), is_proven());
  EXPECT_THAT(
      verdict(source, R"(g (float[n] x, float[m] z) => (float[?] y, float[?] u) <float[k] a, float[k] b> {
                                   a = Neg (x)  y = Abs (a)  b = Neg (z)  u = Abs (b) })"),
      is_undecided("the name 'k'"));
}

}  // namespace
}  // namespace onnxsplit::test
