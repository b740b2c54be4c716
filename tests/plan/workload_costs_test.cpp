#include "analysis/runtime_memory.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(WorkloadCosts, CountWeightsInputsAndWhatIsLive) {
  const fs::path model = save(Stack().layers("/h", 2).text());
  EXPECT_FALSE(split_only(model, {.num_splits = 2}).manifest.workload);

  const Split result = split_and_prove(model, {.num_splits = 2, .workload = {{"n", 10}}});
  EXPECT_EQ(result.manifest.workload, (DimSizes{{"n", 10}}));
  EXPECT_THAT(result.crossing(1), ElementsAre(HasSubstr("float[n, 8]")));
  EXPECT_THAT(result.warnings, IsEmpty());
  for (const ShardSummary& shard : result.manifest.shards) EXPECT_EQ(shard.flops, 2 * 2 * 10 * 8 * 16);

  // The weights are embedded, Tanh works in place, and the last shard also gives the model's output.
  const uint64_t both = (2 * 1024) + 320 + in_arena(640) + in_arena(320);
  EXPECT_EQ(result.manifest.shards[0].peak_bytes, with_session(both));
  EXPECT_EQ(result.manifest.shards[1].peak_bytes, with_session(both + 320));
}

std::optional<uint64_t> peak_of_whole(const std::string& text) {
  return split_only(save(text),
                    {.num_splits = 1, .settings = {.weights = Weights::kExternal}, .workload = {{"n", 1}}})
      .manifest.shards[0]
      .peak_bytes;
}

TEST(WorkloadCosts, CountWhatAWhereHoldsWhileItRuns) {
  EXPECT_EQ(peak_of_whole("g (bool[n, 100] c, float[n, 100] x) => (float[n, 100] y) { y = Where (c, x, x) }"),
            with_session(100 + 400 + 400 + (2 * 400)));
}

TEST(WorkloadCosts, CountAMatrixTwiceWhileItIsPackedAndWhereItIsATableToo) {
  EXPECT_EQ(peak_of_whole("g (float[n, 10] x, float[10, 10] w0, float[10, 20] w1) => (y) { h = MatMul (x, "
                          "w0)  y = MatMul (h, w1) }"),
            with_session(400 + 800 + 800));
  EXPECT_EQ(
      peak_of_whole("g (int64[n] x, float[10, 10] w0) => (y) { h = Gather (w0, x)  y = MatMul (h, w0) }"),
      with_session(400 + 400 + 400));
}

TEST(WorkloadCosts, AConvolutionFillsABlockOfChannels) {
  EXPECT_EQ(peak_of_whole("g (float[n, 2, 10, 10] x, float[2, 2, 1, 1] w0) => (y) { c = Conv (x, w0)  r = "
                          "Relu (c)  y = Neg (r) }"),
            with_session((2 * 16) + 800 + 800 + in_arena(uint64_t{8} * 800)));
}

TEST(WorkloadCosts, AConvolutionAddsOntoItsResidual) {
  EXPECT_EQ(peak_of_whole(R"(g (float[n, 2, 10, 10] x, float[2, 2, 1, 1] w0) => (y) {
    r = Neg (x)  c = Conv (x, w0)  a = Add (r, c)  b = Relu (a)  y = Neg (b) })"),
            with_session((2 * 16) + 800 + 800 + in_arena(800)));
}

TEST(WorkloadCosts, AWeightIsDequantizedOnlyWhileItIsRead) {
  const fs::path model = save(
      R"(g (float[n, 2] x) => (float[n, 2] y) <int8[2, 2] p = {1, 2, 3, 4}, int8[2, 2] q = {4, 3, 2, 1}, float s = {0.5}> {
    a = DequantizeLinear (p, s)  b = DequantizeLinear (q, s)  h = MatMul (x, a)  y = MatMul (h, b) })");
  EXPECT_EQ(split_only(model, {.num_splits = 1, .workload = {{"n", 1}}}).manifest.shards[0].peak_bytes,
            with_session((2 * 12) + 8 + 8 + 8 + in_arena(16) + in_arena(8)));
}

TEST(WorkloadCosts, SayWhatTheyGuessed) {
  const fs::path model = save(R"(<ir_version: 10, opset_import: ["" : 21, "mine" : 1]>
    g (float[n, m] x) => (int64[2, ?] found, float[n, m] y) { found = NonZero (x)  y = mine.Blur (x) })");
  EXPECT_THAT(split_only(model, {.num_splits = 1, .workload = {{"n", 2}}}).warnings,
              ElementsAre(HasSubstr("m=128 by default"), HasSubstr("size of 'found' is unknown"),
                          HasSubstr("cost of 'Blur' is unknown")));
}

TEST(WorkloadCosts, RefuseSizesAtWhichTheModelCannotRun) {
  const fs::path model = save("g (float[n] a, float[m] b) => (float[?] y) { y = Add (a, b) }");
  EXPECT_THAT(split_error(model, {.num_splits = 1, .workload = {{"n", 2}, {"m", 3}}}),
              HasSubstr("at m=3,n=2, "));
  EXPECT_THAT(split_error(model, {.num_splits = 1, .workload = {{"n", INT64_MAX}, {"m", 1}}}),
              HasSubstr("too large to count"));
}

}  // namespace
}  // namespace onnxsplit::test
