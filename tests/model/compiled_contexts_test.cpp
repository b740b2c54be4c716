#include "onnxsplit/check.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

fs::path compiled_model(const std::string& second_context) {
  const fs::path model = save(fmt::format(R"(g (float[4] x) => (float[4] y) <float[4] a, float[4] b> {{
    a = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "npu/context.bin", source = "QNN"> (x)
    b = com.microsoft.EPContext <embed_mode = 0, source = "QNN", {}> (a)
    y = Neg (b) }})",
                                          second_context));
  fs::create_directory(folder_of(model) / "npu");
  write_file(folder_of(model) / "npu/context.bin", std::string(4096, 'c'));
  return model;
}

TEST(CompiledContexts, ASideFileGoesWithItsNodeAndIsCounted) {
  const fs::path model = compiled_model("main_context = 0");
  const Split result = split_only(model, {.cut_at = {"b"}});
  EXPECT_EQ(contents(result.folder / "npu/context.bin"), std::string(4096, 'c'));
  EXPECT_EQ(result.manifest.shards[0].file_bytes, fs::file_size(result.folder / "split_0.onnx") + 4096);
  EXPECT_THAT(result.manifest.shards[1].data_files, IsEmpty());
  EXPECT_THAT(check(result.folder).faults, IsEmpty());

  fs::remove(result.folder / "npu/context.bin");
  EXPECT_THAT(check(result.folder).faults, Contains(HasSubstr("context.bin")));
  split(model, result.folder, {.num_splits = 1});
  split(sample_model(), result.folder, {.num_splits = 1});
  EXPECT_THAT(snapshot(result.folder), SizeIs(2));
}

TEST(CompiledContexts, ShardsMayShareASideFileOrLieBesideIt) {
  const fs::path model = compiled_model(R"(ep_cache_context = "npu/context.bin")");
  EXPECT_THAT(split_only(model, {.cut_at = {"a"}}).manifest.extra_files, ElementsAre("npu/context.bin"));
  EXPECT_THAT(split(model, folder_of(model), {.cut_at = {"a"}}).extra_files, IsEmpty());
  EXPECT_THAT(check(folder_of(model)).faults, IsEmpty());
}

TEST(CompiledContexts, NodesThatShareAContextAreNotParted) {
  EXPECT_THAT(split_error(compiled_model("main_context = 0"), {.cut_at = {"a"}}),
              HasSubstr("keep those nodes together"));
}

TEST(CompiledContexts, ASideFileStaysInTheModelsFolder) {
  EXPECT_THAT(split_error(compiled_model(R"(ep_cache_context = "../x.bin")"), {.num_splits = 1}),
              HasSubstr("climbs out of the folder"));
}

}  // namespace
}  // namespace onnxsplit::test
