#include "support/running.h"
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

fs::path model_with_sizes() {
  return save(R"(g (float[1, 24] x, int64[n, 2] sizes) => (float[?, ?] y) <int64[1] flat = {-1}> {
    form = Reshape (sizes, flat)  r = Reshape (x, form)  y = Relu (r) })");
}

TEST(FixInputs, TakesAListAsDeepAsTheRank) {
  const Split result = split_and_prove(
      model_with_sizes(), {.cut_at = {"r"}, .settings = {.fixed_inputs = {{"sizes", "[[4, 6,]]"}}}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[4, 6] r"));
}

TEST(FixInputs, RefusesAListOfAnotherShape) {
  const auto error_for = [](const std::string& value) {
    return split_error(model_with_sizes(),
                       {.num_splits = 1, .settings = {.fixed_inputs = {{"sizes", value}}}});
  };
  for (const char* value :
       {"4", "[4,6]", "[[4,6,1]]", "[[4,6],[1]]", "[[4,6]", "[[4,6]]]", "[[[4,6]]]", "[[4,,6]]"})
    EXPECT_THAT(error_for(value), HasSubstr("written as [[1,2,...]]")) << value;
  EXPECT_THAT(error_for("[[4,6.5]]"), HasSubstr("'6.5', which is no int64"));
}

/// As old exporters wrote it, with each weight among the inputs.
fs::path model_with_defaults() {
  onnx::ModelProto model =
      parse(R"(g (float[4, 64] x, float[64, 64] w0) => (float[2, 128] y) <int64[2] form = {2, -1}> {
    p = MatMul (x, w0)  r = Reshape (p, form)  y = Relu (r) })");
  const onnx::ModelProto listed = parse("g (float[64, 64] v, int64[2] form) => () {}");
  model.mutable_graph()->mutable_input()->MergeFrom(listed.graph().input());
  model.mutable_graph()->mutable_input(1)->set_name("w0");
  return save(model);
}

TEST(FixInputs, DefaultsBecomeConstantsOnRequest) {
  const Split result =
      split_and_prove(model_with_defaults(), {.cut_at = {"r"}, .settings = {.fix_defaults = true}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[2, 128] r"));
  EXPECT_THAT(result.manifest.inputs, SizeIs(1));
  EXPECT_THAT(result.warnings, IsEmpty());
  expect_same_chain(result.folder, result.manifest.shards, run_source(result.source));

  const Split divided =
      split_and_prove(model_with_defaults(), {.max_size = 12'000, .settings = {.fix_defaults = true}});
  EXPECT_TRUE(divided.manifest.settings.divided.contains("w0"));
}

TEST(FixInputs, WhatDefaultsStandInTheWayOfNamesTheFlag) {
  EXPECT_THAT(split_error(model_with_defaults(), {.max_size = 12'000}), HasSubstr("--fix-defaults"));
  EXPECT_THAT(split_only(model_with_defaults(), {.cut_at = {"r"}}).warnings,
              ElementsAre(AllOf(HasSubstr("'form'"), HasSubstr("--fix-defaults"))));
}

}  // namespace
}  // namespace onnxsplit::test
