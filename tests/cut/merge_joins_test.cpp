#include "support/merging.h"

namespace onnxsplit::test {
namespace {

/// As most exports are named.
fs::path input_to_output(const std::string& op) {
  return save(fmt::format("g (float[n] input) => (float[n] output) {{ output = {} (input) }}", op));
}

TEST(MergeJoins, AConnectionChainsModelsThatUseTheSameNames) {
  const Merged merged = merge_valid({input_to_output("Sin"), input_to_output("Neg"), input_to_output("Exp")},
                                    {.connections = {{"output", "input"}}});
  EXPECT_THAT(merged.inputs, ElementsAre("float[n] input"));
  EXPECT_THAT(merged.outputs, ElementsAre("float[n] output"));
  EXPECT_THAT(merged.warnings, IsEmpty());
  merged.expect_like(
      "g (float[n] input) => (float[n] output) { a = Sin (input)  b = Neg (a)  output = Exp (b) }");
}

TEST(MergeJoins, ConnectionsOutrankNamesAndOneOutputMayFeedSeveralInputs) {
  const fs::path first = save("g (float[n] x) => (float[n] a, float[n] b) { a = Sin (x)  b = Cos (x) }");
  const fs::path second =
      save("g (float[n] a, float[n] b, float[n] c) => (float[n] y) { d = Sub (a, b)  y = Mul (d, c) }");
  const Merged merged = merge_valid({first, second}, {.connections = {{"a", "b"}, {"b", "a"}, {"a", "c"}}});
  EXPECT_THAT(merged.outputs, ElementsAre("float[n] y"));
  merged.expect_like(
      "g (float[n] x) => (float[n] y) { a = Sin (x)  b = Cos (x)  d = Sub (b, a)  y = Mul (d, a) }");
}

TEST(MergeJoins, AConnectedInputMayBeCapturedOrPassedOn) {
  const fs::path second = save(R"(g (float[n] x, bool c) => (float[n] y, float[n] x) { output = Neg (x)
    y = If (c) <then_branch = t () => (float[n] p) { p = Add (x, output) }, else_branch = e () => (float[n] q) { q = Add (output, x) }> })");
  merge_valid({input_to_output("Sin"), second}, {.connections = {{"output", "x"}}})
      .expect_like(
          "g (float[n] input, bool c) => (float[n] y, float[n] x) { x = Sin (input)  m = Neg (x)  y = Add "
          "(x, m) }");
}

TEST(MergeJoins, AConnectionThatJoinsNothingIsAnError) {
  const std::vector<fs::path> models = {
      save("g (float[n] x) => (float[n] hidden, int64[1] size) { hidden = Neg (x)  size = Shape (x) }"),
      save("g (float[n] features) => (float[n] y) { y = Abs (features) }")};
  const auto error = [&](std::vector<std::pair<std::string, std::string>> connections) {
    return merge_error(models, {.connections = std::move(connections)});
  };
  EXPECT_THAT(error({{"hiden", "features"}}), HasSubstr("no model gives 'hiden' (did you mean 'hidden'?)"));
  EXPECT_THAT(error({{"hidden", "feature"}}),
              HasSubstr("no model takes 'feature' (did you mean 'features'?)"));
  EXPECT_THAT(error({{"y", "x"}}), HasSubstr("running order"));
  EXPECT_THAT(error({{"hidden", "features"}, {"size", "features"}}), HasSubstr("takes 'hidden' for it"));
  EXPECT_THAT(error({{"size", "features"}}),
              AllOf(HasSubstr("'size' is int64[1]"), HasSubstr("'features' is float[n]")));
}

TEST(MergeJoins, TwoOutputsOfOneNameGetAWarning) {
  const Merged merged = merge_valid({input_to_output("Sin"), input_to_output("Cos")});
  EXPECT_THAT(merged.outputs, ElementsAre("float[n] output", "float[n] output_1"));
  EXPECT_THAT(merged.warnings, ElementsAre(HasSubstr("is named 'output_1'")));
}

TEST(MergeJoins, ASharedInputGetsTheSizesThatAnyModelFixes) {
  const auto reader = [](const std::string& shape, const std::string& output) {
    return save(fmt::format("g (float[{0}] x) => (float[{0}] {1}) {{ {1} = Neg (x) }}", shape, output));
  };
  EXPECT_THAT(merge_valid({reader("n, 4, k", "a"), reader("2, m, j", "b")}).inputs,
              ElementsAre("float[2, 4, k] x"));
  EXPECT_THAT(merge_error({reader("n", "a"), reader("2", "b"), reader("3", "c")}), HasSubstr("float[3]"));
}

TEST(MergeJoins, SizesAreJudgedByInference) {
  const fs::path free = save("g (float[n] x) => (float[n] h) { h = Neg (x) }");
  const fs::path pair = save("g (float[2] h) => (float[2] y) { y = Abs (h) }");
  EXPECT_THAT(merge_valid({free, pair}).warnings,
              ElementsAre(HasSubstr("right only for inputs that lead to")));

  const fs::path three = save("g (float[3] x) => (float[n] h) { h = Neg (x) }");
  EXPECT_THAT(merge_error({three, pair}), HasSubstr("'h' is float[3]"));
  EXPECT_THAT(
      merge_error({three, save("g (float[n] h, float[4, 4] w) => (float[4] y) { y = MatMul (h, w) }")}),
      HasSubstr("once the models are joined, the MatMul"));
}

TEST(MergeJoins, AFalseSizeOfAnOutputIsNotPassedOn) {
  const Merged merged = merge_valid({save("g (float[n] x) => (float[1] h) { h = Neg (x) }"),
                                     save("g (float[m] h) => (int64[1] y) { y = Shape (h) }")});
  EXPECT_FALSE(
      read_proto(merged.path).graph().value_info(0).type().tensor_type().shape().dim(0).has_dim_value());
  merged.expect_like("g (float[n] x) => (int64[1] y) { y = Shape (x) }", {{"n", 3}});
}

}  // namespace
}  // namespace onnxsplit::test
