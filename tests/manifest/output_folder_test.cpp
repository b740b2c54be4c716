#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

Strings names_in(const fs::path& folder) {
  Strings names;
  for (const auto& [name, bytes] : snapshot(folder)) names.push_back(name);
  return names;
}

TEST(OutputFolder, ARerunReplacesItsOwnFilesAndNoOthers) {
  const fs::path folder =
      split_only(sample_model(), {.num_splits = 3, .settings = {.weights = Weights::kExternal}}).folder;
  write_file(folder / "notes.txt", "mine");
  write_file(folder / "split_9.onnx", "mine");
  split(sample_model(), folder, {.num_splits = 2});
  EXPECT_THAT(names_in(folder),
              ElementsAre("manifest.json", "notes.txt", "split_0.onnx", "split_1.onnx", "split_9.onnx"));
}

TEST(OutputFolder, AForeignManifestIsLeftAlone) {
  for (const char* text :
       {R"({"name": "my web app"})", "not JSON", R"({"format_version": 1, "shards": 3})"}) {
    const fs::path folder = scratch();
    write_file(folder / "manifest.json", text);
    EXPECT_THAT(error_of([&] { split(sample_model(), folder, {.num_splits = 2}); }), HasSubstr("left alone"));
    EXPECT_EQ(snapshot(folder), (std::map<std::string, std::string>{{"manifest.json", text}}));
  }
}

TEST(OutputFolder, AnEditedManifestCannotSteerADeletion) {
  Split first = split_only(sample_model(), {.num_splits = 2});
  write_file(first.folder / "../outside", "mine");
  write_file(first.folder / "inside", "mine");
  first.manifest.extra_files = {"../outside", "..", ""};
  first.manifest.shards[0].data_files = {"../outside", "inside"};
  write_file(first.folder / "manifest.json", to_json(first.manifest));
  split(sample_model(), first.folder, {.num_splits = 1});
  EXPECT_EQ(contents(first.folder / "../outside") + contents(first.folder / "inside"), "minemine");
}

TEST(OutputFolder, NeverTouchesTheSource) {
  const fs::path folder = split_only(sample_model(), {.num_splits = 2}).folder;
  const auto before = snapshot(folder);
  for (const char* shard : {"split_0.onnx", "split_1.onnx"})
    EXPECT_THAT(error_of([&] { split(folder / shard, folder, {.num_splits = 1}); }),
                HasSubstr("a file of the source model"));
  EXPECT_TRUE(snapshot(folder) == before);
}

TEST(OutputFolder, NeverTouchesAFileThatShardsPointInto) {
  // The source is itself a shard, so its data file has a name that we write too.
  const fs::path folder =
      split_only(sample_model(), {.num_splits = 1, .settings = {.weights = Weights::kExternal}}).folder;
  fs::rename(folder / "split_0.onnx", folder / "model.onnx");
  fs::remove(folder / "manifest.json");
  const std::string data = contents(folder / "split_0.onnx.data");
  split(folder / "model.onnx", folder, {.num_splits = 3, .settings = {.weights = Weights::kReference}});
  EXPECT_THAT(error_of([&] {
                split(sample_model(), folder, {.num_splits = 2, .settings = {.weights = Weights::kExternal}});
              }),
              HasSubstr("left alone"));
  split(sample_model(), folder, {.num_splits = 2});
  EXPECT_TRUE(contents(folder / "split_0.onnx.data") == data);
}

TEST(OutputFolder, ASecondRunIsRefusedWhileOneWrites) {
  const fs::path folder = scratch("out");
  std::string second;
  const auto intrude = [&](uint64_t, uint64_t total) {
    if (total > 0) second = error_of([&] { split(sample_model(), folder, {.num_splits = 3}); });
  };
  split(sample_model(), folder, {.num_splits = 2}, {.progress = intrude});
  EXPECT_THAT(second, HasSubstr("another run is writing"));
  EXPECT_THAT(names_in(folder), ElementsAre("manifest.json", "split_0.onnx", "split_1.onnx"));
}

}  // namespace
}  // namespace onnxsplit::test
