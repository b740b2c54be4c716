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

TEST(SizeLimit, NamesTheWeightAndTheSmallestLimitThatWorks) {
  const fs::path model = save(Stack().layers("/h", 2).linear("/head/MatMul", 500, "head.weight").text());
  const std::string message = split_error(model, {.max_size = 5000});
  ASSERT_THAT(message, HasSubstr("'head.weight' takes 16000 bytes"));
  const uint64_t smallest = std::stoull(message.substr(message.rfind(' ')));
  split_within(model, smallest);
  EXPECT_THAT(split_error(model, {.max_size = smallest - 1}), HasSubstr("no plan"));
}

}  // namespace
}  // namespace onnxsplit::test
