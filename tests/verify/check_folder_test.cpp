#include "onnxsplit/check.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

Strings faults_after(const std::function<void(Split&)>& damage) {
  Split result = split_only(sample_model(), {.num_splits = 4, .settings = {.weights = Weights::kExternal}});
  damage(result);
  return check(result.folder).faults;
}

TEST(CheckFolder, FindsWhatDoesNotFit) {
  EXPECT_THAT(faults_after([](Split& s) { fs::remove(s.folder / "split_2.onnx"); }),
              ElementsAre("split_2.onnx: the file is missing"));
  EXPECT_THAT(faults_after([](Split& s) { fs::remove(s.folder / "manifest.json"); }),
              ElementsAre(HasSubstr("has no manifest.json")));
  EXPECT_THAT(faults_after([](Split& s) { fs::resize_file(s.folder / "split_1.onnx.data", 1'000'000); }),
              ElementsAre(HasSubstr("but the manifest says")));
  EXPECT_THAT(faults_after([](Split& s) {
                write_file(s.folder / "split_1.onnx", contents(s.folder / "split_2.onnx"));
              }),
              Contains(HasSubstr("split_1.onnx: it lacks the input")));
  EXPECT_THAT(faults_after([](Split& s) {
                s.manifest.shards[1].inputs.back().from = 3;
                write_file(s.folder / "manifest.json", to_json(s.manifest));
              }),
              Contains(HasSubstr("from shard 3, which does not give it")));
}

}  // namespace
}  // namespace onnxsplit::test
