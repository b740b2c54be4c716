#include "manifest/json.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

fs::path genai_config(
    const std::string& text =
        R"({"model": {"type": "llama", "decoder": {"filename": "model.onnx", "head_size": 8}}, "search": {"top_k": 1}})") {
  const fs::path config = scratch("genai_config.json");
  write_file(config, text);
  write_file(folder_of(config) / "tokenizer.json", "words");
  return config;
}

TEST(Genai, ListsTheStagesInRunningOrder) {
  const Split result = split_only(sample_model(), {.num_splits = 12, .genai_config = genai_config()});
  const Json config = Json::parse(contents(result.folder / "genai_config.json"));
  const Json& decoder = config["model"]["decoder"];
  EXPECT_EQ(config["model"]["type"], "decoder-pipeline");
  EXPECT_EQ(config["search"]["top_k"], 1);
  EXPECT_FALSE(decoder.contains("filename"));
  size_t index = 0;
  for (const Json& stage : decoder["pipeline"][0]) {
    EXPECT_EQ(stage["filename"], fmt::format("split_{}.onnx", index));
    EXPECT_EQ(stage["inputs"].size(), result.manifest.shards[index++].inputs.size());
  }
  EXPECT_EQ(index, 12U);
}

TEST(Genai, ItsFilesComeAndGoWithTheResult) {
  const fs::path folder =
      split_only(sample_model(), {.num_splits = 2, .genai_config = genai_config()}).folder;
  fs::copy_file(genai_config(), folder / "original.json");
  split(sample_model(), folder, {.num_splits = 3, .genai_config = folder / "original.json"});
  EXPECT_EQ(contents(folder / "tokenizer.json"), "words");
  split(sample_model(), folder, {.num_splits = 2});
  EXPECT_THAT(snapshot(folder), SizeIs(4));
}

TEST(Genai, RefusesWhatWouldNotRun) {
  EXPECT_THAT(split_error(sample_model(), {.num_splits = 2, .genai_config = genai_config("{}")}),
              HasSubstr("not a GenAI decoder's config"));
  EXPECT_THAT(split_error(sample_model(), {.cut_at = {"present.0.key"}, .genai_config = genai_config()}),
              HasSubstr("reads 'present.0.key'"));
  EXPECT_THAT(split_error(sample_model(), {.num_splits = 2,
                                           .genai_config = genai_config(
                                               R"({"model": {"decoder": {"prefill_filename": "p.onnx"}}})")}),
              HasSubstr("'prefill_filename'"));
  const fs::path config = genai_config();
  EXPECT_THAT(
      error_of([&] { split(sample_model(), folder_of(config), {.num_splits = 2, .genai_config = config}); }),
      HasSubstr("would replace"));
}

}  // namespace
}  // namespace onnxsplit::test
