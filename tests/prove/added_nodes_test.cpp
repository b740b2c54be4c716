#include "support/proving.h"

namespace onnxsplit::test {
namespace {

/// Each argument is a place for nodes. The branches give `p` and `q`.
std::string with_branches(const std::string& before, const std::string& then_nodes,
                          const std::string& else_nodes) {
  return fmt::format(R"(g (float[n] x, bool c) => (float[?] y) <int64[1] two = {{2}}> {{ {}
    y = If (c) <then_branch = a () => (float[?] p) {{ {} }}, else_branch = b () => (float[?] q) {{ {} }}> }})",
                     before, then_nodes, else_nodes);
}

TEST(AddedNodes, MayMoveIntoABranchButNotOutOfIt) {
  const std::string lookup = "third = Gather (x, two) ";
  const std::string guarded = with_branches("", lookup + "p = Neg (third)", "q = Relu (x)");
  const std::string hoisted = with_branches(lookup, "p = Neg (third)", "q = Relu (x)");
  EXPECT_THAT(verdict(hoisted, guarded), is_proven());
  EXPECT_THAT(verdict(guarded, hoisted),
              is_undecided("Gather node that makes 'third' of other.onnx may run where"));
  EXPECT_THAT(verdict(guarded, with_branches("", lookup + "p = Neg (third)",
                                             "unused = Gather (x, two)  q = Relu (x)")),
              is_undecided("may run where the source skips it"));
}

TEST(AddedNodes, MayNotLeaveALoopThatCanMakeNoPass) {
  const auto model = [](const std::string& outside, const std::string& inside) {
    return fmt::format(R"(g (float[n] x, float[1] s, int64 count) => (float[1] y) <int64[1] two = {{2}}> {{ {}
      y = Loop (count, "", s) <body = b (int64 i, bool c, float[1] v) => (bool c, float[1] u) {{
        {}  u = Add (v, third) }}> }})",
                       outside, inside);
  };
  const std::string lookup = "third = Gather (x, two)";
  EXPECT_THAT(verdict(model("", lookup), model(lookup, "")),
              is_undecided("may run where the source skips it"));
}

TEST(AddedNodes, KeepThePiecesOfAWeightUnderItsGuard) {
  const auto model = [](const std::string& weights, const std::string& before, const std::string& inside) {
    return fmt::format(R"(g (float[n, k] x, bool c) => (float[?, ?] y) <{}> {{ {}
      y = If (c) <then_branch = t () => (float[?, ?] p) {{ {} }},
                  else_branch = e () => (float[?, ?] q) {{ q = Neg (x) }}> }})",
                       weights, before, inside);
  };
  const std::string whole = model("float[1, 2] m = {1, 2}", "", "p = MatMul (x, m)");
  const std::string halves = "float[1, 1] a = {1}, float[1, 1] b = {2}";
  const std::string pieces = "l = MatMul (x, a)  r = MatMul (x, b) ";
  const std::string joined = "p = Concat <axis = -1> (l, r)";
  EXPECT_THAT(verdict(whole, model(halves, "", pieces + joined)), is_proven());
  EXPECT_THAT(verdict(whole, model(halves, pieces, joined)), is_undecided("MatMul node"));
}

TEST(AddedNodes, MayComputeSizesOnlyInWaysThatCannotFail) {
  const auto model = [](const std::string& nodes) {
    return fmt::format(R"(g (float[n, m] x, float[k] z) => (int64[?] y) <int64[1] one = {{1}}> {{
      s = Shape (x)  t = Shape (z)  {} }})",
                       nodes);
  };
  const std::string source = model("y = Identity (s)");
  EXPECT_THAT(verdict(source, model("y = Expand (s, one)")), is_proven());
  EXPECT_THAT(verdict(source, model("u = Add (s, t)  y = Sub (u, t)")), is_proven());
  for (const std::string op : {"Expand", "Reshape", "Gather", "Div", "Mod", "Tile"}) {
    EXPECT_THAT(verdict(source, model(fmt::format("unused = {} (s, t)  y = Identity (s)", op))),
                is_undecided(op + " node"));
  }
  EXPECT_THAT(verdict(source, model("y = Expand (s, t)")), Not(is_proven()));
}

TEST(AddedNodes, MayNotOverflowOrTakeAMalformedList) {
  const auto with = [](const std::string& nodes) {
    return verdict(
        "g (float[n] x) => (float[n] y) { y = Neg (x) }",
        R"(g (float[n] x) => (float[n] y) <int64[1] two = {2}, int64[1] huge = {1152921504606846976},
                        int64[1, 1] square = {1}, int64[2] zeros = {0, 0}, int64[2] ones = {1, 1}> {
                      y = Neg (x)  s = Shape (x) )" +
            nodes + "}");
  };
  EXPECT_THAT(with("t = Mul (s, two)"), is_proven());
  for (const char* nodes : {"t = Mul (s, huge)", "t = Reshape (s, square)", "t = Reshape (two, square)",
                            "t = Slice (s, zeros, ones, zeros)"})
    EXPECT_THAT(with(nodes), is_undecided("may fail")) << nodes;
}

}  // namespace
}  // namespace onnxsplit::test
