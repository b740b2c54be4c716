#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

fs::path tied_layers() {
  return save(R"(g (float[n, 64] x, float[64, 64] w1, float[64, 64] w2) => (float[n, 64] y) {
    ["/h.0/MatMul"] a = MatMul (x, w1)  ["/h.1/MatMul"] b = MatMul (a, w2)  ["/h.2/MatMul"] y = MatMul (b, w1) })");
}

TEST(SharedWeights, AreStoredOnceInFilesThatOnlyTheirReadersNeed) {
  const Split result =
      split_and_prove(tied_layers(), {.num_splits = 3, .settings = {.weights = Weights::kShared}});
  const std::vector<ShardSummary>& shards = result.manifest.shards;
  EXPECT_THAT(shards[0].data_files, ElementsAre("shared_0.onnx.data"));
  EXPECT_THAT(shards[1].data_files, ElementsAre("split_1.onnx.data"));
  EXPECT_THAT(shards[2].data_files, ElementsAre("shared_0.onnx.data"));
  EXPECT_EQ(shards[2].file_bytes, fs::file_size(result.folder / "split_2.onnx") + (sizeof(float) * 64 * 64));
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(SharedWeights, AreSuggestedWhereCopiesAddMuch) {
  EXPECT_THAT(split_only(tied_layers(), {.num_splits = 3}).warnings,
              ElementsAre(HasSubstr("--weights shared")));
}

TEST(SharedWeights, GoWhenTheFolderIsWrittenAgain) {
  const Split result =
      split_only(tied_layers(), {.num_splits = 3, .settings = {.weights = Weights::kShared}});
  split(result.source, result.folder, {.num_splits = 1});
  EXPECT_THAT(snapshot(result.folder), SizeIs(2));
}

TEST(SharedWeights, AreNotPaddedByMuch) {
  const fs::path model = save(Stack().layers("/h", 2, 32'800).text());
  const Split result = split_only(model, {.num_splits = 1, .settings = {.weights = Weights::kShared}});
  EXPECT_LT(result.manifest.shards[0].file_bytes, fs::file_size(model) * 102 / 100);
}

}  // namespace
}  // namespace onnxsplit::test
