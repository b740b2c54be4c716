#include "onnxsplit/extract.h"
#include "onnxsplit/merge.h"
#include "onnxsplit/verify.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// The first branch runs only where the last axis of `h` is 1. Nothing tells when it is taken.
fs::path model_with_narrow_branch(const std::string& width) {
  return save(fmt::format(R"(g (float[n, {}] x, float[n, 3] z, bool c) => (float[?] y, float[n, 3] other)
      <int64[1] one = {{1}}, int64[1] rest = {{-1}}> {{
    s = Shape (x)  a = Abs (s)  r = Reshape (x, a)  k = Neg (z)  h = Relu (r)  other = Tanh (k)  is_narrow = Not (c)
    y = If (is_narrow) <then_branch = t () => (float[] u) {{ u = Squeeze (h, one) }},
                        else_branch = e () => (float[] v) {{ v = Reshape (h, rest) }}> }})",
                          width),
              17);
}

TEST(OpenSizes, ASizeThatABranchCannotTakeIsLeftOpenAtTheCut) {
  const fs::path model = model_with_narrow_branch("8");
  const Split result = split_and_prove(model, {.cut_at = {"h,k"}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[n, ?] k", "float[n, ?] h"));
  expect_same_results(result.folder / "split_1.onnx", run_source(model, {"h", "k"}));
}

TEST(OpenSizes, SoIsOneAtTheInputOfAnExtractedPart) {
  const fs::path model = model_with_narrow_branch("8");
  const fs::path part = scratch("part.onnx");
  extract(model, part, {.from = {"h"}, .to = {"y"}});
  expect_same_results(part, run_source(model, {"h"}));
}

TEST(OpenSizes, SoIsOneThatTheUserFixed) {
  const Split result = split_and_prove(model_with_narrow_branch("m"),
                                       {.cut_at = {"h,k"}, .settings = {.dims = {{"n", 2}, {"m", 8}}}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[?, ?] k", "float[?, ?] h"));
}

TEST(OpenSizes, SoIsOneFromWhichOnnxWouldInferAFalseSize) {
  const fs::path model = save(R"(g (float[1, 1, m] x, float[1, 1, 3] z) => (float[1, 1, ?] y) {
    p = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)  y = Add (p, z) })",
                              17);
  const Settings sized{.dims = {{"m", 5}}};
  EXPECT_EQ(describe_type(
                split_and_prove(model, {.num_splits = 1, .settings = sized}).manifest.shards[0].inputs[0]),
            "float[1, 1, m]");

  const fs::path merged = scratch("merged.onnx");
  EXPECT_EQ(
      describe_type(
          merge({split_and_prove(model, {.cut_at = {"p"}, .settings = sized}).folder}, merged).inputs[1]),
      "float[?, ?, ?]");
  EXPECT_TRUE(verify(model, merged, {.dims = sized.dims}).ok);
}

TEST(OpenSizes, AllAreLeftOpenIfOnlyFollowingValuesFaultsTheSource) {
  const fs::path model =
      save(R"(g (float[n, m, 4] x, float[2, 8] w0) => (float[n, m, 8] y) <int64[1] zero = {0}> {
    s = Shape <end = 2> (x)  form = Concat <axis = 0> (s, zero)  h = Reshape (x, form)
    p = AveragePool <kernel_shape = [1], strides = [2], ceil_mode = 1> (h)  y = MatMul (p, w0) })",
           21);
  const DimSizes sizes = {{"n", 6}, {"m", 2}};
  const Split result = split_only(model, {.num_splits = 1, .settings = {.dims = sizes}});
  EXPECT_EQ(describe_type(result.manifest.shards[0].inputs[0]), "float[n, m, 4]");
  expect_same_chain(result.folder, result.manifest.shards, run_source_at(model, sizes));
}

TEST(OpenSizes, ABranchIsNotAllocatedAFalseSize) {
  const fs::path model = save(R"(g (float[1, 1, m] x, float[1, 1, 3] z, bool c) => (float[1, 1, ?] y) {
    y = If (c) <then_branch = t () => (float[] u) { p = AveragePool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)  u = Identity (p) },
                else_branch = e () => (float[] v) { v = Neg (z) }> })",
                              13);
  split_and_prove(model, {.num_splits = 1, .settings = {.dims = {{"m", 4}}}});
}

TEST(OpenSizes, AnIfStaysClosedWhereItsBranchWouldGiveAwayAFalseSize) {
  const fs::path model = save(R"(g (float[n, 1, 8] x, bool c, float[4, 4] w0) => (float[n, 1, 4] y)
      <int64 zero = {0}, int64[1] start = {0}, int64[1] end = {4}, int64[1] axis = {2}> {
    s = Shape (x)  rows = Gather (s, zero)  never = Less (rows, zero)
    h = If (never) <else_branch = e () => (float[] v) { v = Identity (x) }, then_branch = t () => (float[] u) {
      half = Slice (x, start, end, axis)
      u = If (c) <then_branch = a () => (float[] p) { own = Shape (half)  p = Reshape (half, own) },
                  else_branch = b () => (float[] q) { q = Neg (half) }> }>
    pooled = AveragePool <kernel_shape = [2], strides = [2], pads = [0, 1], ceil_mode = 1> (h)
    y = MatMul (pooled, w0) })",
                              19);
  expect_same_results(split_only(model, {.num_splits = 1}).folder / "split_0.onnx", run_source(model));
}

TEST(OpenSizes, AFalseSizeThatTheSourceKeepsInABranchStaysThere) {
  const fs::path model =
      save(R"(g (float[n, 1, 4] x, float[2, 8] w0) => (float[n, 1, 8] y) <int64 less = {-1}> {
    count = Size (x)  always = Greater (count, less)
    h = If (always) <else_branch = e () => (float[] v) { v = Identity (x) }, then_branch = t () => (float[] u) {
      pooled = AveragePool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)  u = Identity (pooled) }>
    y = MatMul (h, w0) })",
           15);
  expect_same_results(split_only(model, {.num_splits = 1}).folder / "split_0.onnx", run_source(model));
}

TEST(OpenSizes, ABranchDoesNotCaptureAFalseSize) {
  const fs::path model = save(R"(g (float[m, 1, 4] x, bool c) => (float[m, 1, ?] y) {
    p = AveragePool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)
    y = If (c) <then_branch = t () => (float[] u) { u = Identity (p) }, else_branch = e () => (float[] v) { v = Neg (p) }> })",
                              13);
  const DimSizes sizes = {{"m", 4}};
  const Split result = split_only(model, {.num_splits = 1, .settings = {.dims = sizes}});
  expect_same_chain(result.folder, result.manifest.shards, run_source_at(model, sizes));
}

TEST(OpenSizes, ACutKeepsItsRankBehindASqueezeOfAFalseSize) {
  const fs::path model = save(R"(g (float[2, 1, m] x) => (float[?, ?] y) {
    p = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)  s = Squeeze (p)  y = Neg (s) })",
                              13);
  EXPECT_THAT(split_and_prove(model, {.cut_at = {"s"}, .settings = {.dims = {{"m", 4}}}}).crossing(1),
              ElementsAre("float[?, ?] s"));
}

TEST(OpenSizes, AnOutputDoesNotLeadToAFalseSizeOfAResize) {
  const fs::path model =
      save(R"(g (float[n, 1, 80] x, float[56, 4] w0) => (float[n, 1, 4] y, float[?, ?, ?] z)
      <float[3] scales = {1, 1, 0.7}> {
    s = Shape (x)  form = Abs (s)  h = Reshape (x, form)  small = Resize (h, , scales)  y = MatMul (small, w0)
    z = Neg (h) })",
           13);
  const Split result = split_only(model, {.cut_at = {"y"}});
  expect_same_chain(result.folder, result.manifest.shards, run_source(model));
}

}  // namespace
}  // namespace onnxsplit::test
