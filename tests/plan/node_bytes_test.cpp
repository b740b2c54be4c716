#include "plan/node_bytes.h"

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(NodeBytes, AreNeverMoreThanAShardHoldsAndAGoodPartOfThat) {
  const Model model = load_model(sample_model());
  for (const DimSizes& dims : {DimSizes(), DimSizes{{"batch_size", 1}, {"sequence_length", 4}}}) {
    const ModelAnalysis analysis = analyze_model(model, {}, dims);
    const size_t layers = analysis.layers.list.size();
    const Split split = split_only(sample_model(), {.num_splits = layers, .settings = {.dims = dims}});

    for (size_t layer = 1; layer + 1 < layers; ++layer) {
      const StepRange range = analysis.timeline.layer(layer);
      const ShardSummary& shard = split.manifest.shards[layer];
      const uint64_t least = least_node_bytes(analysis, {range.begin, range.end}).front();
      EXPECT_LE(least, shard.file_bytes - shard.weight_bytes);
      EXPECT_GE(3 * least, shard.file_bytes - shard.weight_bytes);
    }
  }
}

}  // namespace
}  // namespace onnxsplit::test
