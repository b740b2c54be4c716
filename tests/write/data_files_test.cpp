#include "onnxsplit/extract.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

using testing::Key;

fs::path model_with_a_large_head() {
  return save(Stack().layers("/h", 2, 64).linear("/head/MatMul", 300, "head.weight").text());
}

TEST(CappedFiles, HoldForEachFileOfEachShard) {
  const Split result =
      split_and_prove(model_with_a_large_head(), {.num_splits = 2, .settings = {.max_file_size = 5000}});
  EXPECT_THAT(result.manifest.shards[1].data_files,
              ElementsAre("split_1.onnx_data", "split_1.onnx_data_1", "split_1.onnx_data_2"));
  for (const auto& [name, bytes] : snapshot(result.folder)) EXPECT_LE(bytes.size(), 5000) << name;

  split(result.source, result.folder, {.num_splits = 1});
  EXPECT_THAT(snapshot(result.folder), SizeIs(2));
}

TEST(CappedFiles, OfOneModelAreReplacedWithIt) {
  const fs::path source = model_with_a_large_head();
  const fs::path path = scratch("part.onnx");
  EXPECT_THAT(extract(source, path, {.settings = {.max_file_size = 5000}}).data_files, SizeIs(4));
  expect_same_results(path, run_source(source));

  write_file(folder_of(path) / "part.onnx_data_9", "not ours");
  extract(source, path, {.settings = {.max_file_size = 10'000}});
  EXPECT_THAT(snapshot(folder_of(path)), ElementsAre(Key("part.onnx"), Key("part.onnx_data"),
                                                     Key("part.onnx_data_1"), Key("part.onnx_data_9")));
}

TEST(CappedFiles, RefuseAModelFileThatIsTooLarge) {
  EXPECT_THAT(
      split_error(model_with_a_large_head(),
                  {.num_splits = 1, .settings = {.weights = Weights::kEmbed, .max_file_size = 12'000}}),
      AllOf(HasSubstr("more than --max-file-size 12000"), HasSubstr("--weights external")));
}

}  // namespace
}  // namespace onnxsplit::test
