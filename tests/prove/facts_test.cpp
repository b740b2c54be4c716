#include "support/proving.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kChoice = R"(If (c) <then_branch = a () => (float[?] p) { p = Relu (v) },
                                           else_branch = b () => (float[?] q) { q = Neg (v) }>)";

TEST(Facts, OpenAnIfThatAFixedInputDecides) {
  const std::string source = fmt::format("g (float[n] v, bool c) => (float[n] y) {{ y = {} }}", kChoice);
  const std::string opened = "g (float[n] v) => (float[n] y) { y = Relu (v) }";
  EXPECT_THAT(chain_verdict(source, {opened}, {.fixed_inputs = {{"c", "true"}}}), is_proven());
  EXPECT_THAT(chain_verdict(source, {opened}, {.fixed_inputs = {{"c", "false"}}}), differs("Relu node"));
  EXPECT_THAT(chain_verdict(source, {opened}), differs("If node"));
}

TEST(Facts, OpenAnIfThatStaticSizesDecideInsideALoop) {
  const auto model = [](const std::string& step) {
    return fmt::format(R"(g (float[n] v, int64 count) => (float[?, ?] y) <int64 two = {{2}}> {{
      y = Loop (count, "") <body = body (int64 i, bool go) => (bool go, float[?] u) {{ {} }}> }})",
                       step);
  };
  const std::string source = model(fmt::format("s = Size (v)  c = Greater (s, two)  u = {}", kChoice));
  EXPECT_THAT(chain_verdict(source, {model("u = Relu (v)")}, {.dims = {{"n", 3}}}), is_proven());
  EXPECT_THAT(chain_verdict(model("u = Neg (v)"), {source}, {.dims = {{"n", 2}}}),
              is_undecided("never runs"));
  EXPECT_THAT(chain_verdict(source, {model("u = Relu (v)")}, {.dims = {{"n", 2}}}), differs("Relu node"));
  EXPECT_THAT(chain_verdict(source, {model("u = Relu (v)")}), differs("If node"));
}

TEST(Facts, TakeNoLoopInputForAConstant) {
  const auto model = [](const std::string& step) {
    return fmt::format(R"(g (float[2] x, int64 count) => (float[?] y) {{
      y = Loop (count, "", x) <body = body (int64 i, bool go, float[2] v) => (bool go, float[?] u) {{
        {}  ones = ConstantOfShape (s)  u = Concat <axis = 0> (v, ones) }}> }})",
                       step);
  };
  EXPECT_THAT(verdict(model("s = Shape (v)"), model("s = Constant <value_ints = [2]> ()")), Not(is_proven()));
}

TEST(Facts, RestOnTheSourcesDeclaredRanksAndOnNoOthers) {
  const auto model = [](const std::string& declared, const std::string& measured) {
    return fmt::format(R"(g (float[n] x) => (int64[?] y, h) <{}> {{
      u = custom.Op (x)  h = Relu (u)  y = Shape ({}) }})",
                       declared, measured);
  };
  EXPECT_THAT(verdict(model("float[a, b] u", "u"), model("float[a, b] u", "h")), is_proven());
  EXPECT_THAT(verdict(model("float[n] x", "u"), model("float[a, b] u", "h")), Not(is_proven()));
}

TEST(Facts, SayWhenAValueMayHaveBeenFolded) {
  EXPECT_THAT(verdict("g (float x) => (float y) <float a = {4}> { b = Erf (a)  y = Add (x, b) }",
                      "g (float x) => (float y) <float b = {1}> { y = Add (x, b) }"),
              is_undecided("weight 'b' of other.onnx stands in the place of the Erf node"));
}

TEST(Facts, KeepAnIfThatOnlyOneSideCanDecide) {
  // Both give n - 2, but only as the size of a tensor is that known to be 0 or more.
  const auto model = [](const std::string& size) {
    return fmt::format(R"(g (float[n] v) => (float[?] y) <int64[1] zero = {{0}}, int64[1] two = {{2}}> {{
      minus = Neg (two)  pads = Concat <axis = 0> (minus, zero)  r = Pad (v, pads)
      {}  c = Less (s, zero)  y = {} }})",
                       size, kChoice);
  };
  EXPECT_THAT(verdict(model("s = Shape (r)"), model("t = Shape (v)  s = Sub (t, two)")), is_proven());
}

}  // namespace
}  // namespace onnxsplit::test
