// Each line of any text as one --variant, through to the manifest of a dry run.
#include <absl/strings/str_split.h>

#include "../../tools/onnxsplit/flags.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  SplitOptions options{.num_splits = 2, .dry_run = true};
  CLI::App command;
  cli::add_variants(command, options.variants);

  // CLI11 takes the words from the last to the first.
  std::vector<std::string> words;
  for (const std::string_view line : absl::StrSplit(std::string(data, data + size), '\n'))
    words.insert(words.begin(), {std::string(line), "--variant"});
  try {
    command.parse(words);
    to_json(split("tests/formats/v1/model.onnx", "build/fuzz/unwritten", options));
  } catch (const CLI::ParseError&) {  // NOLINT(bugprone-empty-catch)
  } catch (const Error&) {            // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
