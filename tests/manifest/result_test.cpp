#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Result, TheManifestDescribesTheFiles) {
  const Split result = split_only(save(Stack().layers("/h", 2).text()), {.cut_at = {"t1"}});
  const ShardSummary& second = result.manifest.shards.at(1);
  EXPECT_THAT(second.layers, ElementsAre("h.0", "h.1"));
  EXPECT_EQ(second.nodes, 6U);
  EXPECT_EQ(second.weight_bytes, 3 * 512U);
  EXPECT_EQ(second.file_bytes, fs::file_size(result.folder / second.file));
  EXPECT_THAT(second.inputs, ElementsAre(testing::Field(&ShardInput::from, std::nullopt),
                                         testing::Field(&ShardInput::from, 0U)));
}

}  // namespace
}  // namespace onnxsplit::test
