#include "model/versions.h"
#include "support/merging.h"

namespace onnxsplit::test {
namespace {

fs::path negation_at(int opset) {
  return save("g (float[n, 4] h) => (float[n, 4] y) { y = Neg (h) }", opset);
}

TEST(MergeOpsets, TheHighestServesIfTheOpsOfTheOthersMeanTheSameInIt) {
  const std::string nodes = "a = MatMul (x, w)  b = Add (a, x)  h = Relu (b)";
  const Merged merged = merge_valid(
      {save("g (float[n, 4] x, float[4, 4] w) => (float[n, 4] h) {" + nodes + "}", 11), negation_at(18)});
  EXPECT_EQ(opset_version(read_proto(merged.path).opset_import(), ""), 18);
  merged.expect_like("g (float[n, 4] x, float[4, 4] w) => (float[n, 4] y) {" + nodes + " y = Neg (h) }", {},
                     11);
}

TEST(MergeOpsets, AnOpThatHasChangedIsNamedAtAnyDepth) {
  const std::string branch = R"(h = If (c) <then_branch = t () => (float[n, 4] p) { p = Softmax (x) },
                                             else_branch = e () => (float[n, 4] q) { q = Neg (x) }>)";
  for (const std::string& nodes : {std::string("h = Softmax (x)"), branch}) {
    const fs::path old = save("g (float[n, 4] x, bool c) => (float[n, 4] h) {" + nodes + "}", 12);
    const fs::path recent = negation_at(13);
    EXPECT_THAT(merge_error({old, recent}),
                AllOf(HasSubstr(old.string() + " uses opset 12"),
                      HasSubstr(recent.string() + " uses opset 13"), HasSubstr("Softmax")));
  }
}

TEST(MergeOpsets, FunctionsGoAlong) {
  const auto calling = [](const std::string& op) {
    return save(fmt::format(R"(<ir_version: 10, opset_import: ["" : 12, "f" : 1]>
      g (float[n, 4] x) => (float[n, 4] h) {{ h = f.Apply (x) }}
      <domain: "f", opset_import: ["" : 12]> Apply (a) => (b) {{ b = {} (a) }})",
                            op));
  };
  merge_valid({calling("Relu"), negation_at(17)})
      .expect_like("g (float[n, 4] x) => (float[n, 4] y) { h = Relu (x)  y = Neg (h) }");
  EXPECT_THAT(merge_error({calling("Softmax"), negation_at(17)}), HasSubstr("its Softmax"));
}

TEST(MergeOpsets, DefinitionsAreAlikeOnlyIfTheLaterJustTakesMoreTypes) {
  EXPECT_TRUE(is_defined_alike("", "Softmax", 13, 21));
  EXPECT_TRUE(is_defined_alike("", "Conv", 10, 22));
  EXPECT_TRUE(is_defined_alike("ai.onnx.ml", "Scaler", 1, 3));

  EXPECT_FALSE(is_defined_alike("", "Add", 14, 13));
  EXPECT_FALSE(is_defined_alike("", "Squeeze", 11, 13));
  EXPECT_FALSE(is_defined_alike("", "ReduceMean", 17, 18));
  EXPECT_FALSE(is_defined_alike("", "GroupNormalization", 18, 21));
  EXPECT_FALSE(is_defined_alike("", "Upsample", 9, 10));
  EXPECT_FALSE(is_defined_alike("", "MaxPool", 21, 22));
  EXPECT_FALSE(is_defined_alike("", "Neg", 13, linked_opset() + 1));
  EXPECT_FALSE(is_defined_alike("", "LayerNormalization", 13, 17));
  EXPECT_FALSE(is_defined_alike("custom", "Op", 1, 2));
}

}  // namespace
}  // namespace onnxsplit::test
