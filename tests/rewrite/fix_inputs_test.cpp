#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kMerged =
    R"(g (float[n, 4] x, int64 rate, float[4, 4] w0, float[4, 4] w1) => (float[n, 4] y, float[?, 4] z) <int64 high = {16000}> {
  c = Equal (rate, high)
  y, z = If (c) <
    then_branch = t () => (float[n, 4] b, float[1, 4] k) <float[1, 4] k = {1, 2, 3, 4}> {
      ["/h.0/MatMul"] a = MatMul (x, w0)
      ["/h.1/If"] late = If (c) <then_branch = u () => (float[n, 4] inner) { ["/h.1/Tanh"] inner = Tanh (a) }, else_branch = v () => (float[n, 4] other) { other = Neg (a) }>
      ["/h.1/Relu"] b = Relu (late) },
    else_branch = e () => (float[n, 4] p, float[n, 4] a) { a = MatMul (x, w1)  p = Neg (a) }>
})";

TEST(FixInputs, OpensTheBranchThatIsTaken) {
  const Split high =
      split_and_prove(save(kMerged), {.num_splits = 2, .settings = {.fixed_inputs = {{"rate", "16000"}}}});
  EXPECT_THAT(high.ops(1), ElementsAre("Tanh", "Relu", "Identity"));
  EXPECT_THAT(high.manifest.shards[0].inputs, SizeIs(1));
  EXPECT_THAT(
      split_and_prove(save(kMerged), {.num_splits = 2, .settings = {.fixed_inputs = {{"rate", "8000"}}}})
          .ops(1),
      ElementsAre("Neg"));
}

TEST(FixInputs, TheErrorNamesTheInputToFix) {
  EXPECT_THAT(split_error(save(kMerged), {.num_splits = 2}), HasSubstr("--fix-input rate=VALUE"));
}

TEST(FixInputs, RefusesWhatCannotBeFixed) {
  const auto error_for = [](const std::string& name, const std::string& value) {
    return split_error(save(kMerged), {.num_splits = 2, .settings = {.fixed_inputs = {{name, value}}}});
  };
  EXPECT_THAT(error_for("rat", "1"), HasSubstr("no input 'rat' (did you mean 'rate'?)"));
  EXPECT_THAT(error_for("x", "1"), HasSubstr("which is float[n, 4]"));
  EXPECT_THAT(error_for("rate", "1.5"), HasSubstr("which is no int64"));
}

}  // namespace
}  // namespace onnxsplit::test
