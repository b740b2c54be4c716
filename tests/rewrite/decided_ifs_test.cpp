#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(DecidedIfs, ANestedGraphMayUseTheNameOfAnOutput) {
  split_and_prove(save(R"(g (float[n] x, bool c, bool d) => (float[n] y) { y = If (c) <
    then_branch = t () => (float[n] q) {
      p = Relu (x)
      q = If (d) <then_branch = u () => (float[n] y) { y = Neg (p) }, else_branch = v () => (float[n] r) { r = Abs (p) }> },
    else_branch = e () => (float[n] s) { s = Neg (x) }> })"),
                  {.num_splits = 2, .settings = {.fixed_inputs = {{"c", "1"}}}});
}

TEST(DecidedIfs, TwoBranchesMayUseTheSameNames) {
  const std::string branches =
      R"(<then_branch = t () => (float[n] r) <float k = {{{1}}}> {{ ["same"] m = Mul ({0}, k)  r = Tanh (m) }},
                                   else_branch = e () => (float[n] r) {{ r = Neg ({0}) }}>)";
  const fs::path model = save(
      fmt::format("g (float[n] x, bool c) => (float[n] y) {{ a = If (c) {} y = If (c) {} }}",
                  fmt::format(fmt::runtime(branches), "x", 2), fmt::format(fmt::runtime(branches), "a", 3)));
  EXPECT_THAT(split_and_prove(model, {.num_splits = 1, .settings = {.fixed_inputs = {{"c", "True"}}}}).ops(0),
              ElementsAre("Mul", "Tanh", "Mul", "Tanh"));
}

}  // namespace
}  // namespace onnxsplit::test
