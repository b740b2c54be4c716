#include "rewrite/slice_weights.h"

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

fs::path two_layers_that_read(const std::string& stack, const std::string& slices) {
  return save(fmt::format(R"(g (float[n, 160] x, {} w) => (float[n, 160] y) {{ {}
    ["/h.0/MatMul"] t = MatMul (x, a)  ["/h.1/MatMul"] y = MatMul (t, b) }})",
                          stack, slices));
}

fs::path gathering_layers() {
  return two_layers_that_read("float[3, 160, 160]", R"(i = Constant <value_int = 0> ()  a = Gather (w, i)
    j = Constant <value_int = -1> ()  b = Gather (w, j))");
}

TEST(SliceWeights, GivesEachShardOnlyWhatItReads) {
  const fs::path sliced = two_layers_that_read("float[160, 320]", R"(
    i = Constant <value_ints = [0]> ()  j = Constant <value_ints = [-160]> ()  k = Constant <value_ints = [999]> ()
    axis = Constant <value_ints = [-1]> ()  a = Slice (w, i, j, axis)  b = Slice (w, j, k, axis))");
  const fs::path halved = two_layers_that_read("float[320, 160]", "a, b = Split <num_outputs = 2> (w)");

  for (const fs::path& model : {gathering_layers(), sliced, halved})
    for (const ShardSummary& shard : split_and_prove(model, {.num_splits = 2}).manifest.shards)
      EXPECT_EQ(shard.weight_bytes, 160 * 160 * sizeof(float));
}

TEST(SliceWeights, LetsASliceBeDividedInTurn) {
  EXPECT_THAT(split_and_prove(gathering_layers(), {.max_size = 60'000}).manifest.shards, SizeIs(4));
}

TEST(SliceWeights, LeavesAWeightThatIsAlsoReadWhole) {
  EXPECT_THAT(find_stacked_weights(load(R"(g (int64[n] ids, float[9, 64] w) => (float[64] y, float[n, 64] z) {
    i = Constant <value_int = 0> ()  y = Gather (w, i)  z = Gather (w, ids) })")),
              IsEmpty());
}

TEST(SliceWeights, LeavesTheShardsOfAManifestThatSlicedNothing) {
  const std::string manifest =
      R"({"split_assignments": {"h.0": 0, "h.1": 1}, "settings": {"weights": "auto"}})";
  const Split result = split_only(gathering_layers(), {.assignments = manifest});
  EXPECT_THAT(result.ops(1), Contains("Gather"));
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("--weights shared")));
}

}  // namespace
}  // namespace onnxsplit::test
