#include "genai/files.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// A folder with these files, and the path of the config among them.
fs::path genai_folder(const std::string& model_keys, const std::map<std::string, std::string>& files) {
  const fs::path config = scratch("genai_config.json");
  write_file(config, R"({"model": {)" + model_keys + "}}");
  for (const auto& [name, text] : files) {
    fs::create_directories(folder_of(folder_of(config) / name));
    write_file(folder_of(config) / name, text);
  }
  return config;
}

TEST(GenaiFiles, CopiesWhatTheConfigNames) {
  const fs::path config = genai_folder(
      R"("tokenizer_dir": "./tok/", "decoder": {"session_options": {"custom_ops_library": "lib/ops.so", "custom_ops_libraries": ["absent.so"]}})",
      {{"tok/tokenizer_module.json", R"({"tiktoken_file": "words.tiktoken"})"},
       {"tok/words.tiktoken", "words"},
       {"tok/additional_chat_templates/tools.jinja", "tools"},
       {"tok/notes.txt", "notes"},
       {"lib/ops.so", "ops"}});
  const Split result = split_only(sample_model(), {.num_splits = 2, .genai_config = config});
  EXPECT_THAT(result.manifest.extra_files,
              ElementsAre("genai_config.json", "lib/ops.so", "tok/additional_chat_templates/tools.jinja",
                          "tok/tokenizer_module.json", "tok/words.tiktoken"));
  EXPECT_EQ(contents(result.folder / "tok/words.tiktoken"), "words");
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("'absent.so' is not in")));
}

TEST(GenaiFiles, NeverLeavesTheFolderOrReplacesAShard) {
  const auto error_for = [](const fs::path& config) {
    return split_error(sample_model(), {.num_splits = 2, .genai_config = config});
  };
  EXPECT_THAT(error_for(genai_folder(R"("tokenizer_dir": "../tok", "decoder": {})", {})),
              HasSubstr("leads out of"));

  const std::string keys = R"("decoder": {"session_options": {"custom_ops_library": "split_0.onnx"}})";
  EXPECT_THAT(error_for(genai_folder(keys, {{"split_0.onnx", "ops"}})), HasSubstr("and so does the result"));
  const fs::path linked = genai_folder(keys, {});
  fs::create_symlink(sample_model(), folder_of(linked) / "split_0.onnx");
  EXPECT_THAT(error_for(linked), HasSubstr("leads out of"));
}

}  // namespace
}  // namespace onnxsplit::test
