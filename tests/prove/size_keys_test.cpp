#include "support/proving.h"

namespace onnxsplit::test {
namespace {

/// A model that reshapes `h` to a size that these nodes compute.
std::string reshaping(const std::string& nodes) {
  return fmt::format(R"(g (float[n, m] x, float[n, m] z) => (float[?] y)
    <int64[1] first = {{0}}, int64[1] second = {{1}}> {{ h = Transpose (x)  {}  y = Reshape (h, size) }})",
                     nodes);
}

std::string area_of(const std::string& tensor) {
  return reshaping(
      fmt::format("s = Shape ({}) a = Gather (s, first) b = Gather (s, second) size = Mul (a, b)", tensor));
}

TEST(SizeKeys, MatchSizesWithEqualExpressions) {
  const std::string source = reshaping("all = Size (x) size = Unsqueeze (all, first)");
  EXPECT_THAT(verdict(source, area_of("h")), is_proven());
  EXPECT_THAT(verdict(source, edited(area_of("h"), "Mul", "Add")), differs("the size 'size'"));
  EXPECT_THAT(verdict(source, edited(area_of("h"), "(s, second)", "(s, first)")), differs("the size 'size'"));
}

TEST(SizeKeys, DoNotTrustThatTwoInputsShareAName) {
  EXPECT_THAT(verdict(area_of("x"), area_of("z")), differs(""));
}

TEST(SizeKeys, KnowASizeThatDependsOnDataByWhereItAppears) {
  const auto model = [](const std::string& first, const std::string& second, const std::string& measured) {
    return fmt::format(R"(g (float[n] x, float[n] z) => (int64[?] y, int64[1, ?] p, int64[1, ?] q) {{
      {} {} negated = Neg ({})  y = Shape (negated) }})",
                       first, second, measured);
  };
  const std::string source = R"(g (float[n] x, float[n] z) => (int64[?] y, int64[1, ?] p, int64[1, ?] q) {
    p = NonZero (x)  q = NonZero (z)  y = Shape (p) })";
  const auto measuring = [](std::string text) {
    return edited(std::move(text), "negated = Neg", "negated = Identity");
  };

  // In the other order, each count has the serial that the other has in the source.
  EXPECT_THAT(verdict(source, measuring(model("q = NonZero (z)", "p = NonZero (x)", "p"))), is_proven());
  EXPECT_THAT(verdict(source, measuring(model("q = NonZero (z)", "p = NonZero (x)", "q"))), differs("'y'"));
  EXPECT_THAT(verdict(model("p = NonZero (x)", "q = NonZero (z)", "p"), source), is_proven());
}

TEST(SizeKeys, MatchAFoldedSizeOnlyUnderItsCondition) {
  const std::string folded = reshaping("size = Constant <value_ints = [6]> ()");
  EXPECT_THAT(chain_verdict(area_of("x"), {folded}, {.dims = {{"n", 2}, {"m", 3}}}), is_proven());
  EXPECT_THAT(chain_verdict(area_of("x"), {folded}, {.dims = {{"n", 2}, {"m", 4}}}), differs("[6]"));
  EXPECT_THAT(chain_verdict(area_of("x"), {folded}, {.dims = {{"n", 2}}}), differs("[6]"));
}

TEST(SizeKeys, LeaveOpenASizeThatIsFoldedOnTheWordOfNames) {
  const std::string source =
      "g (float[n] x, float[n] z) => (int64 y) { a = Size (x)  b = Size (z)  y = Sub (a, b) }";
  const std::string folded = "g (float[n] x, float[n] z) => (int64 y) { y = Constant <value_int = 0> () }";
  EXPECT_THAT(verdict(source, folded), is_undecided("as their names say"));
  EXPECT_THAT(verdict(source, edited(folded, "= 0", "= 1")), differs("the size 'y'"));
}

TEST(SizeKeys, LeaveOpenAListWithOneSuchSize) {
  const std::string head =
      "g (float[n] x, float[n] z) => (int64[2] y) <int64[1] zero = {0}, int64[1] one = {1}>";
  const std::string source =
      head + "{ a = Shape (x)  b = Shape (z)  d = Sub (a, b)  y = Concat <axis = 0> (a, d) }";
  const std::string folded = head + "{ a = Shape (x)  y = Concat <axis = 0> (a, zero) }";
  EXPECT_THAT(verdict(source, folded), is_undecided("as their names say"));
  EXPECT_THAT(verdict(source, edited(folded, "(a, zero)", "(a, one)")), differs("the size 'y'"));
  EXPECT_THAT(verdict(source, edited(folded, "Shape (x)", "Shape (z)")), differs("the size 'a'"));
}

TEST(SizeKeys, KeepTheTypeAndTheDimsOfASize) {
  const std::string source = "g (float[n] x) => (y) { y = Shape (x) }";
  EXPECT_THAT(verdict(source, "g (float[n] x) => (y) { y = Size (x) }"), differs("the size 'y'"));
  EXPECT_THAT(verdict(source, "g (float[n] x) => (y) { s = Shape (x) y = Cast <to = 6> (s) }"),
              differs("int32"));
}

TEST(SizeKeys, DoNotHideANodeThatMayFail) {
  const std::string source = "g (float[n] x, float[m] z) => (int64[1] y) { y = Shape (x) }";
  EXPECT_THAT(verdict(source, edited(source, "y = Shape (x)", "t = Mod (x, x) y = Shape (t)")),
              is_undecided("Mod node that makes 't' of other.onnx changes no output"));
  EXPECT_THAT(verdict(source, edited(source, "y = Shape (x)",
                                     "s = Shape (x) t = Shape (z) u = Div (s, t) y = Identity (s)")),
              is_undecided("Div node"));
}

}  // namespace
}  // namespace onnxsplit::test
