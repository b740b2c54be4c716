#include "support/proving.h"

namespace onnxsplit::test {
namespace {

TEST(Numbering, SeesThroughNamesCopiesOrderAndIdentity) {
  const std::string source = R"(g (float[n] x) => (float[n] y) {
    a = Relu (x)  b = Neg (a)  c = Tanh (a)  y = Sub (b, c) })";
  EXPECT_THAT(verdict(source, R"(g (float[n] x) => (float[n] y) {
    b = Relu (x)  again = Relu (x)  unused = Relu (x)
    a = Tanh (again)  same = Identity (b)  c = Neg (same)  d = Sub (c, a)  y = Identity (d) })"),
              is_proven());
  EXPECT_THAT(verdict(source, edited(source, "Sub (b, c)", "Sub (c, b)")),
              differs("the Sub node that makes 'y' of other.onnx reads"));
}

constexpr const char* kNestedLoops = R"(g (float[2] x, float[2] z, int64 n) => (float[2] y) {
  y = Loop (n, "", x) <body = outer (int64 i, bool c, float[2] v) => (bool c, float[2] u) {
    u = Loop (i, "", v) <body = inner (int64 j, bool d, float[2] t) => (bool d, float[2] r) {
      s = Sub (t, v)
      r = Mul (s, z)
    }>
  }>
})";

TEST(Numbering, KnowsTheInputsOfSubgraphsByPlaceAndNotByName) {
  const std::string renamed = R"(g (float[2] x, float[2] z, int64 n) => (float[2] y) {
    k = Identity (z)
    y = Loop (n, "", x) <body = a (int64 j, bool d, float[2] t) => (bool d, float[2] r) {
      r = Loop (j, "", t) <body = b (int64 i, bool c, float[2] v) => (bool c, float[2] u) {
        q = Sub (v, t)
        u = Mul (q, k)
      }>
    }>
  })";
  EXPECT_THAT(verdict(kNestedLoops, renamed), is_proven());
  EXPECT_THAT(verdict(kNestedLoops, edited(kNestedLoops, "Sub (t, v)", "Sub (v, t)")), differs("Sub node"));
  EXPECT_THAT(verdict(kNestedLoops, edited(kNestedLoops, "Mul (s, z)", "Mul (s, x)")),
              differs("reads 'x' where the source reads 'z'"));
  EXPECT_THAT(verdict(kNestedLoops, edited(kNestedLoops, "int64 j", "int64[1] j")),
              differs("its subgraph has other inputs or outputs"));
}

TEST(Numbering, TellsACaptureFromANameThatHidesIt) {
  const std::string hidden = edited(edited(kNestedLoops, "float[2] t)", "float[2] z)"), "(t, v)", "(z, v)");
  EXPECT_THAT(verdict(kNestedLoops, hidden), differs("input 'z' of other.onnx stands in the place"));
}

TEST(Numbering, LetsAnUnusedNodeGoButNotCome) {
  const std::string plain = "g (float[n] x) => (float[n] y) { y = Relu (x) }";
  const std::string more = edited(plain, "y = Relu", "unused = MatMul (x, x)  y = Relu");
  EXPECT_THAT(verdict(more, plain), is_proven());
  EXPECT_THAT(verdict(more, more), is_proven());
  EXPECT_THAT(verdict(plain, more), is_undecided("MatMul node"));
}

TEST(Numbering, KeepsBranchesApart) {
  const std::string source = R"(g (float[2] x, bool c) => (float[2] y) {
    y = If (c) <then_branch = a () => (float[2] p) { p = Relu (x) },
                else_branch = b () => (float[2] q) { q = Neg (x) }> })";
  const std::string swapped =
      edited(edited(source, "then_branch = a", "else_branch = a"), "else_branch = b", "then_branch = b");
  EXPECT_THAT(verdict(source, source), is_proven());
  EXPECT_THAT(verdict(source, swapped), differs("If node"));
}

TEST(Numbering, NeverTakesTwoRandomNodesForOne) {
  const auto model = [](const std::string& nodes) {
    return fmt::format("g (float[2] x) => (float[2] y) {{ {} }}", nodes);
  };
  const std::string once = model("a = RandomNormalLike (x) y = Sub (a, a)");
  const std::string twice = model("a = RandomNormalLike (x) b = RandomNormalLike (x) y = Sub (a, b)");
  EXPECT_THAT(verdict(once, twice), differs("it is random"));
  EXPECT_THAT(verdict(twice, once), differs("reads 'a' where the source reads 'b'"));
  EXPECT_THAT(verdict(twice, model("b = RandomNormalLike (x) a = RandomNormalLike (x) y = Sub (a, b)")),
              is_proven());
  EXPECT_THAT(verdict(twice, model("p = RandomNormalLike (x) q = RandomNormalLike (x) y = Sub (p, q)")),
              is_proven());
}

TEST(Numbering, NeverMovesARandomNodeIntoALoop) {
  const auto model = [](const std::string& outside, const std::string& inside) {
    return fmt::format(R"(g (float[2] x, int64 n) => (float[2] y) {{ {}
      y = Loop (n, "", x) <body = b (int64 i, bool c, float[2] v) => (bool c, float[2] u) {{ {} u = Add (v, r) }}> }})",
                       outside, inside);
  };
  EXPECT_THAT(verdict(model("r = RandomNormalLike (x)", ""), model("", "r = RandomNormalLike (x)")),
              differs("random"));
  EXPECT_THAT(verdict(model("r = Relu (x)", ""), model("", "r = Relu (x)")), is_proven());
}

TEST(Numbering, TakesADropoutForRandomUnlessItIsSurelyOff) {
  const auto model = [](const std::string& mode, const std::string& second) {
    return fmt::format(R"(g (float[2] x, bool flag) => (float[2] y) <float p = {{0.5}}, bool off = {{0}}> {{
      a = Dropout (x, p, {0})  b = Dropout (x, p, {0})  y = Sub (a, {1}) }})",
                       mode, second);
  };
  EXPECT_THAT(verdict(model("off", "a"), model("off", "b")), is_proven());
  EXPECT_THAT(verdict(model("flag", "a"), model("flag", "b")), differs("reads 'b'"));
}

TEST(Numbering, FollowsALongChainWithoutRecursion) {
  const auto chain = [](const std::string& first_op) {
    Stack stack;
    stack.op("first", first_op);
    for (int i = 0; i < 20'000; ++i) stack.op("", "Neg");
    return parse(stack.text());
  };
  EXPECT_THAT(verdict(chain("Relu"), chain("Tanh")), differs("Tanh node 'first'"));
}

TEST(Numbering, ASizeIsKnownByItsExpressionEvenIfABranchHasComputedItFirst) {
  const auto model = [](const std::string& last) {
    return fmt::format(
        R"(g (float[n, m] x, bool c) => (int64[1] a, int64[1] b, int64[1] y) <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
      s = Shape (x)  a = Gather (s, one)  t = Transpose (x)  u = Shape (t)
      b = If (c) <then_branch = p () => (int64[1] v) {{ v = Gather (u, zero) }}, else_branch = q () => (int64[1] w) {{ w = Neg (a) }}>
      y = {} }})",
        last);
  };
  EXPECT_THAT(verdict(model("Gather (u, zero)"), model("Gather (s, one)")), is_proven());
  EXPECT_THAT(verdict(model("Gather (u, zero)"), model("Gather (s, zero)")), differs("the size 'y'"));
}

TEST(Numbering, TakesNoFactFromOneLoopToAnother) {
  const auto loop = [](const std::string& tag, const std::string& dims, const std::string& rank) {
    return fmt::format(R"(y{0}, rank{0} = Loop (one, "", x{0}) <body = b (int64 i, bool c, float[{1}] v)
      => (bool c, float[{1}] t, int64 r) {{ t = Relu (v)  {2} }}>)",
                       tag, dims, rank);
  };
  const std::string measured = "s = Shape (t)  r = Size (s)";
  const auto model = [&](const std::string& second_rank) {
    return fmt::format("g (float[2] xa, float[1, 1, 2] xb, int64 one) => (ranka, rankb) {{ {} {} }}",
                       loop("a", "2", measured), loop("b", "1, 1, 2", second_rank));
  };
  EXPECT_THAT(verdict(model(measured), model("r = Constant <value_int = 3> ()")), is_proven());
  EXPECT_THAT(verdict(model(measured), model("r = Constant <value_int = 1> ()")), differs(""));
}

}  // namespace
}  // namespace onnxsplit::test
