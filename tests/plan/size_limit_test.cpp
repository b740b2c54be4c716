#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

Split split_within(const fs::path& model, uint64_t limit, Weights weights = Weights::kAuto) {
  Split result = split_and_prove(model, {.max_size = limit, .settings = {.weights = weights}});
  for (const ShardSummary& shard : result.manifest.shards) {
    uint64_t on_disk = fs::file_size(result.folder / shard.file);
    for (const std::string& name : shard.data_files) on_disk += fs::file_size(result.folder / name);
    EXPECT_LE(on_disk, limit);
  }
  return result;
}

TEST(SizeLimit, HoldsToTheByte) {
  for (const Weights weights : {Weights::kEmbed, Weights::kExternal}) {
    const Manifest four =
        split_only(sample_model(),
                   {.num_splits = 4, .balance = Balance::kBytes, .settings = {.weights = weights}})
            .manifest;
    const uint64_t largest = std::ranges::max(four.shards, {}, &ShardSummary::file_bytes).file_bytes;
    EXPECT_THAT(split_within(sample_model(), largest, weights).manifest.shards, SizeIs(4));
    EXPECT_THAT(split_within(sample_model(), largest - 1, weights).manifest.shards, SizeIs(5));
  }
}

TEST(SizeLimit, IsAsEvenAsTheCountAllows) {
  EXPECT_THAT(split_within(save(Stack().layers("/h", 6, 64).text()), 23'000).layer_counts(),
              ElementsAre(3, 3));
}

TEST(SizeLimit, CutsInsideOnlyTheLayerThatIsTooLarge) {
  const Split result =
      split_within(save(Stack().layer("/h.0", 64).layer("/h.1", 256).layer("/h.2", 64).text()), 14'000);
  EXPECT_THAT(result.layer_counts(), ElementsAre(2, 2));
  EXPECT_THAT(result.manifest.shard_starts, SizeIs(1));
}

/// Expects the error for `limit` to end in the smallest limit that works, and returns it.
std::string refusal_within(const fs::path& model, uint64_t limit) {
  const std::string message = split_error(model, {.max_size = limit});
  const uint64_t smallest = std::stoull(message.substr(message.rfind(' ')));
  split_within(model, smallest);
  EXPECT_THAT(split_error(model, {.max_size = smallest - 1}), HasSubstr("no plan"));
  return message;
}

TEST(SizeLimit, DividesOnlyTheWeightsThatNoShardCanHold) {
  const fs::path model = save(Stack().layers("/h", 2, 64).linear("/head/MatMul", 500, "head.weight").text());
  const Split result = split_within(model, 5000);
  EXPECT_THAT(result.manifest.settings.divided, ElementsAre(testing::Key("head.weight")));
  EXPECT_THAT(result.warnings, ElementsAre(AllOf(HasSubstr("'head.weight'"), HasSubstr("4 pieces"))));
  EXPECT_THAT(split_within(model, 17'000).manifest.settings.divided, IsEmpty());
}

TEST(SizeLimit, DividesATiedTableForBothItsReaders) {
  const fs::path model = save(R"(g (int64[n] ids, float[999, 8] w) => (float[n, 999] y) {
    e = Gather (w, ids)  h = Relu (e)  t = Transpose (w)  y = MatMul (h, t) })");
  const Split result = split_within(model, 13'000, Weights::kShared);
  ASSERT_THAT(result.manifest.shards, SizeIs(testing::Gt(3)));
  EXPECT_THAT(result.crossing(1), SizeIs(testing::Le(3)));
}

TEST(SizeLimit, NamesTheWeightItsReaderAndTheSmallestLimitThatWorks) {
  const fs::path model = save(R"(g (float[n, 8] x, float[8, 4000] w1, float[4000] w2) => (float[n, 4000] y) {
    p = MatMul (x, w1)  [gate] y = Mul (p, w2) })");
  const std::string message = refusal_within(model, 5000);
  EXPECT_THAT(message, AllOf(HasSubstr("'w2' takes 16000 bytes"), HasSubstr("Mul node 'gate'")));
  EXPECT_THAT(message, testing::ContainsRegex("--max-size 16...$"));
}

TEST(SizeLimit, CountsOnDividingForTheSmallestLimit) {
  const fs::path model = save(Stack().linear("/head/MatMul", 500, "head.weight").text());
  EXPECT_THAT(refusal_within(model, 10), testing::ContainsRegex("--max-size 1?...$"));
}

TEST(SizeLimit, BlamesNoWeightWhereUnknownTypesBlockTheCuts) {
  const fs::path model = save(R"(g (float[n, 32] x, float[32, 32] w1, float[32, 32] w2) => (float[n, 32] y) {
    a = custom.Mystery (x, w1)  y = custom.Mystery (a, w2) })");
  EXPECT_THAT(split_error(model, {.max_size = 6000}),
              AllOf(HasSubstr("'a' is unknown"), Not(HasSubstr("weight"))));
}

}  // namespace
}  // namespace onnxsplit::test
