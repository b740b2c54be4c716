#include "support/proving.h"

namespace onnxsplit::test {
namespace {

std::string verdict_with_cut(const std::string& op, const std::string& type,
                             const std::string& stored = "float[n, 4] x") {
  return chain_verdict(fmt::format("g (float[n, 4] x) => (y) <{}> {{ h = {} (x)  y = Neg (h) }}", stored, op),
                       {fmt::format("g (float[n, 4] x) => (h) {{ h = {} (x) }}", op),
                        fmt::format("g ({} h) => (y) {{ y = Neg (h) }}", type)});
}

TEST(DeclaredTypes, MustLetEachValidTensorCross) {
  EXPECT_THAT(verdict_with_cut("Relu", "float[n, 4]"), is_proven());
  EXPECT_THAT(verdict_with_cut("Relu", "float[other, ?]"), is_proven());
  for (const std::string type :
       {"double[n, 4]", "float[n, 5]", "float[2, 4]", "float[n]", "seq(float[n, 4])"})
    EXPECT_THAT(verdict_with_cut("Relu", type), differs("split_1.onnx declares the input 'h'")) << type;
  EXPECT_THAT(verdict_with_cut("NonZero", "int64[2, 3]"), differs("as int64[2, 3], but it is int64[2, "));
}

TEST(DeclaredTypes, NeedTheSourcesWordBehindAnUnknownOp) {
  EXPECT_THAT(verdict_with_cut("custom.Op", "float[n, 4]", "float[n, 4] h"), is_proven());
  EXPECT_THAT(verdict_with_cut("custom.Op", "float[2, 4]", "float[n, 4] h"), differs("float[2, 4]"));
  EXPECT_THAT(verdict_with_cut("custom.Op", "float[n, 4]"), is_undecided("nothing shows that it always is"));
}

TEST(DeclaredTypes, MayBeStaticOnlyUnderACondition) {
  const std::string source = "g (float[n, 4] x) => (float[n, 4] y) { y = Relu (x) }";
  const std::string fixed = "g (float[2, 4] x) => (float[2, 4] y) { y = Relu (x) }";
  EXPECT_THAT(verdict(source, fixed), differs("the input 'x' as float[2, 4], but it is float[n, 4]"));
  EXPECT_THAT(verdict(fixed, source), is_proven());
  EXPECT_THAT(chain_verdict(source, {fixed}, {.dims = {{"n", 2}}}), is_proven());
  EXPECT_THAT(chain_verdict(source, {fixed}, {.dims = {{"n", 3}}}), differs("input 'x'"));
}

TEST(DeclaredTypes, MayBeFalseOnlyWhereTheSourcesAre) {
  const std::string source = "g (float[n] x) => (float[n] y) <float[n] h> { h = Relu (x)  y = Neg (h) }";
  const std::string stale = edited(source, "float[n] h", "float[7] h");
  EXPECT_THAT(verdict(source, stale), differs("the value 'h' as float[7]"));
  EXPECT_THAT(verdict(stale, stale), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "float[n] y", "double[n] y")), differs("'y' as double[n]"));

  const std::string unknown = "g (float[n] x) => (float[n] y) { y = custom.Op (x) }";
  EXPECT_THAT(verdict(unknown, edited(unknown, "float[n] y", "double[n] y")), differs("'y' as double"));
}

TEST(DeclaredTypes, NeedAWitnessForASizeThatDependsOnTheData) {
  const std::string source =
      "g (float[4] x) => (int64[2] y) <int64[1, ?] t> { t = NonZero (x)  y = Shape (t) }";
  const std::string claimed = edited(source, "[1, ?]", "[1, 2]");
  EXPECT_THAT(verdict(source, claimed), is_undecided("'t' as int64[1, 2], and nothing shows"));
  EXPECT_THAT(verdict(claimed, claimed), is_proven());
}

TEST(DeclaredTypes, CountWhereverTheyStand) {
  const std::string source = R"(g (float[n] x, bool c, int64 count) => (float[?] y) <float[n] x> {
      h = If (c) <then_branch = a () => (float[?] p) <float[?] r, float[?] x> { r = Relu (x)  p = Neg (r) },
                  else_branch = b () => (float[?] q) { q = custom.F (x) }>
      y = Loop (count, "", h) <body = body (int64 i, bool go, float[?] v) => (bool go, float[?] u) <float[?] w> {
        w = Abs (v)  u = Neg (w) }> }
    <domain: "custom", opset_import: ["" : 21]> F (f) => (e) <float[?] t, float[?] f> { t = Neg (f)  e = Abs (t) })";
  EXPECT_THAT(verdict(source, source), is_proven());
  for (const std::string name : {"p", "r", "x", "q", "v", "u", "w", "t", "f"}) {
    EXPECT_THAT(verdict(source, edited(source, "float[?] " + name, "float[2] " + name)), Not(is_proven()))
        << name;
    EXPECT_THAT(verdict(source, edited(source, "float[?] " + name, "int64[?] " + name)), Not(is_proven()))
        << name;
  }
  EXPECT_THAT(verdict(source, edited(source, "<float[n] x>", "<float[2] x>")),
              differs("the value 'x' as float[2]"));
  EXPECT_THAT(verdict(source, edited(source, "<float[n] x>", "<float[2] h, float[n] h>")), Not(is_proven()));
}

TEST(DeclaredTypes, HoldOnlyWhereTheSourceMakesThem) {
  const auto model = [](const std::string& outside, const std::string& inside) {
    return fmt::format(R"(g (float[n] x, bool c) => (float[?] y) <float[{}] r> {{ r = Relu (x)
      y = If (c) <then_branch = a () => (float[?] p) <float[{}] r> {{ p = Neg (r) }},
                  else_branch = b () => (float[?] q) {{ q = Abs (r) }}> }})",
                       outside, inside);
  };
  EXPECT_THAT(verdict(model("2", "?"), model("?", "2")), is_proven());
  EXPECT_THAT(verdict(model("?", "2"), model("2", "?")), differs("'r' as float[2]"));
}

}  // namespace
}  // namespace onnxsplit::test
