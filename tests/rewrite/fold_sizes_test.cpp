#include "onnxsplit/extract.h"
#include "onnxsplit/prove.h"
#include "support/running.h"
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

std::string flattening(const std::string& batch) {
  return fmt::format(
      R"(g (float[{0}, 4, 8] x) => (float[{0}, 32] y) <int64[1] first = {{0}}, int64[1] rest = {{-1}}> {{
    r = Relu (x)  s = Shape (r)  n = Gather (s, first)  t = Concat <axis = 0> (n, rest)  y = Reshape (r, t) }})",
      batch);
}

TEST(FoldSizes, AStaticModelNeedsNoFlag) {
  EXPECT_THAT(split_and_prove(save(flattening("1")), {.cut_at = {"r"}}).ops(1),
              ElementsAre("Constant", "Reshape"));
  EXPECT_THAT(split_and_prove(save(flattening("b")), {.cut_at = {"r"}}).ops(1), Contains("Shape"));
}

TEST(FoldSizes, NorDoesAPartWithAGivenType) {
  const fs::path part = scratch("part.onnx");
  extract(save(flattening("b")), part, {.from = {"r:float[1,4,8]"}});
  EXPECT_EQ(read_proto(part).graph().node_size(), 2);
  expect_same_results(part, run_source(save(flattening("1")), {"r"}));
}

TEST(FoldSizes, AResizeByFloatsBecomesStatic) {
  const Split result = split_and_prove(save(R"(g (float[1, 3, h, w] x) => (float[1, 3, ?, ?] y)
    <float shortest = {20}, float longest = {96}, int64[2] lead = {1, 3}> {
    hw = Shape <start = 2> (x)  f = Cast <to = 1> (hw)  low = ReduceMin <keepdims = 0> (f)
    high = ReduceMax <keepdims = 0> (f)  per_low = Reciprocal (low)  a = Mul (per_low, shortest)
    b = Div (longest, high)  scale = Min (a, b)  scaled = Mul (f, scale)  floored = Floor (scaled)
    new = Cast <to = 7> (floored)  sizes = Concat <axis = 0> (lead, new)  r = Resize (x, , , sizes)
    y = Mul (r, scale) })"),
                                       {.cut_at = {"r"}, .settings = {.dims = {{"h", 30}, {"w", 41}}}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[1, 3, 20, 27] r"));
  EXPECT_THAT(result.ops(0), ElementsAre("Constant", "Resize"));
  EXPECT_THAT(result.ops(1), ElementsAre("Constant", "Mul"));
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(FoldSizes, SoDoPadsThatComeFromConstants) {
  const Split result = split_and_prove(save(R"(g (float[3, 30] x) => (float[3, ?] y)
    <float[1] size = {30}, float[1] stride = {8}, int64[3] none = {0, 0, 0}, int64[1] had = {30}> {
    most = ReduceMax (size)  q = Div (most, stride)  c = Ceil (q)  m = Mul (c, stride)  i = Cast <to = 7> (m)
    more = Sub (i, had)  pads = Concat <axis = 0> (none, more)  p = Pad (x, pads)  y = Relu (p) })"),
                                       {.cut_at = {"p"}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[3, 32] p"));
  EXPECT_THAT(result.ops(0), ElementsAre("Constant", "Pad"));
}

TEST(FoldSizes, ASizeThatOnlyAStoredShapeGivesIsNotFolded) {
  const Split result = split_only(save(R"(g (float[2, 4] x) => (float[?, ?] y) <float[2, 4] c> {
    c = custom.Op (x)  s = Shape (c)  r = Neg (c)  y = Reshape (r, s) })"),
                                  {.cut_at = {"c"}});
  EXPECT_TRUE(prove(result.source, result.folder).ok);
  EXPECT_THAT(result.ops(1), Contains("Shape"));
}

TEST(FoldSizes, OldOpsetsGetWeightsInPlaceOfConstants) {
  const Split result = split_and_prove(save(R"(<ir_version: 3, opset_import: ["" : 8]>
    g (float[n, 2] x) => (float[n, 2] y) { s = Shape (x)  t = Transpose (x)  y = Reshape (t, s) })"),
                                       {.num_splits = 1, .settings = {.dims = {{"n", 3}}}});
  EXPECT_THAT(result.ops(0), ElementsAre("Transpose", "Reshape"));
}

}  // namespace
}  // namespace onnxsplit::test
