#include "shapes/inference.h"
#include "onnxsplit/shapes.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

Strings types_in(const std::string& text) {
  Strings types;
  for (const InferredTensor& tensor : shapes(save(text)).tensors) types.push_back(describe_type(tensor));
  return types;
}

TEST(Inference, AStoredShapeCountsOnlyWhereNothingElseIsKnown) {
  EXPECT_THAT(types_in(R"(g (float[past] a, float[seq] b) => (y) <float[past] joined, float[seq, 3] made> {
    joined = Concat <axis = 0> (a, b)  made = custom.Op (joined)  y = Relu (made) })"),
              ElementsAre("float[past + seq]", "float[seq, 3]", "float[seq, 3]"));
}

TEST(Inference, AnInitializerThatCanBeOverriddenIsNoConstant) {
  EXPECT_THAT(
      types_in("g (float[n, 4] x, int64[2] form) => (y) <int64[2] form = {-1, 2}> { y = Reshape (x, form) }"),
      ElementsAre("float[unknown_1, unknown_2]"));
}

TEST(Inference, FunctionsGetTheirCallersAttributesAndAbsentInputs) {
  EXPECT_THAT(types_in(R"(g (float[a, b] x) => (y) { t = custom.Join <along = 1> (x)  y = custom.Join (t) }
    <domain: "custom", opset_import: ["" : 21]>
    Join <along : int = 0> (v, axes) => (r) { c = Concat <axis : int = @along> (v, v)  r = ReduceSum <noop_with_empty_axes = 1> (c, axes) })"),
              ElementsAre("float[a, 2*b]", "float[2*a, 2*b]"));
}

TEST(Inference, PromisesNothingWhereAFunctionAndABuiltInOpDiffer) {
  EXPECT_THAT(
      types_in(
          R"(g (float[b, s, 8] x, float[8] w) => (y) { y, mean = com.microsoft.SkipSimplifiedLayerNormalization (x, x, w) }
    <domain: "com.microsoft", opset_import: ["" : 21]>
    SkipSimplifiedLayerNormalization (a, skip, gain) => (r, m) { r = Add (a, skip)  m = Constant <value_floats = [0.0]> () })"),
      ElementsAre("float[b, s, 8]", "float[...]"));
}

TEST(Inference, BlamesTheFirstOpThatBlocked) {
  const ShapeReport report = shapes(
      save("g (float[n] x) => (y, z) { a = custom.Op (x)  y = Relu (a)  b = NonZero (x)  z = Neg (b) }"));
  EXPECT_EQ(report.blocked_by, (std::map<std::string, size_t>{{"NonZero", 2}, {"Op", 2}}));
}

TEST(Inference, AProofFollowsNoSizeThroughAFloat) {
  const Model model =
      load("g (float[n] x) => (y) { s = Size (x)  f = Cast <to = 1> (s)  y = Cast <to = 7> (f) }");
  const ValueId y = model.graph.find("y");
  EXPECT_EQ(infer_shapes(model).types[y].scalar().text(), "n");
  EXPECT_FALSE(infer_shapes(model, {.distrust_declarations = true}).types[y].scalar().is_known());
}

}  // namespace
}  // namespace onnxsplit::test
