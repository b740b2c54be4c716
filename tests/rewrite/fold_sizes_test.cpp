#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(FoldSizes, AStaticTopKLoads) {
  const Split result = split_and_prove(
      save(
          R"(g (float[n, 2, 3] x) => (float[?, ?] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}> {
    sx = Shape (x)  batch = Gather (sx, zero)  form = Concat <axis = 0> (batch, rest)  r = Reshape (x, form)  h = Relu (r)
    s = Shape (h)  k = Gather (s, one)  y, places = TopK (h, k) })",
          17),
      {.cut_at = {"h"}});
  EXPECT_THAT(result.ops(1), ElementsAre("Constant", "TopK"));
}

TEST(FoldSizes, SoDoesOneInABranchOrBesideACall) {
  const auto expect_to_load = [](const std::string& nodes, const std::string& function) {
    const fs::path model = save(
        R"(g (float[6] x, bool c) => (float[?, ?] y) <int64[1] one = {1}, int64[2] minus = {-2, -3}> {
        form = Abs (minus)  r = Reshape (x, form)  h = Relu (r) )" +
            nodes + "}" +
            (function.empty() ? "" : R"(<domain: "custom", opset_import: ["" : 17]> )" + function),
        17);
    expect_same_results(split_and_prove(model, {.cut_at = {"h"}}).folder / "split_1.onnx",
                        run_source(model, {"h"}));
  };
  expect_to_load(
      R"(y = If (c) <then_branch = t () => (float[] u) { s = Shape (h)  k = Gather (s, one)  u, places = TopK (h, k) },
                                else_branch = e () => (float[] v) { v = Neg (h) }>)",
      "");
  expect_to_load("s = custom.Measure (h)  k = Gather (s, one)  y, places = TopK (h, k)",
                 "Measure (a) => (b) { b = Shape (a) }");
  expect_to_load("s = Shape (h)  k = Gather (s, one)  y = custom.Best (h, k)",
                 "Best (a, n) => (b) { b, places = TopK (a, n) }");
}

TEST(FoldSizes, FixedSizesLeaveNoShapeOrSize) {
  const Split result = split_and_prove(
      sample_model(),
      {.num_splits = 2,
       .settings = {.dims = {{"batch_size", 1}, {"sequence_length", 4}, {"past_sequence_length", 2}}}});
  for (const size_t shard : {0, 1})
    EXPECT_THAT(result.ops(shard), AllOf(Not(Contains("Shape")), Not(Contains("Size"))));
}

TEST(FoldSizes, OldOpsetsGetWeightsInPlaceOfConstants) {
  const Split result = split_and_prove(save(R"(<ir_version: 3, opset_import: ["" : 8]>
    g (float[n, 2] x) => (float[n, 2] y) { s = Shape (x)  t = Transpose (x)  y = Reshape (t, s) })"),
                                       {.num_splits = 1, .settings = {.dims = {{"n", 3}}}});
  EXPECT_THAT(result.ops(0), ElementsAre("Transpose", "Reshape"));
}

}  // namespace
}  // namespace onnxsplit::test
