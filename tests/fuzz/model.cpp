// Any bytes, from the wire walker through to a dry-run plan: an Error is fine, and nothing else is.
#include <unistd.h>

#include "base/file.h"
#include "base/messages.h"
#include "onnxsplit/split.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  static const fs::path kModel =
      fs::path(std::filesystem::temp_directory_path()) / fmt::format("onnxsplit-fuzz-{}.onnx", ::getpid());
  write_file(kModel, {reinterpret_cast<const char*>(data), size});
  SplitOptions options{.dry_run = true};
  if (size % 4 == 0)
    options.max_size = size;
  else
    options.num_splits = size % 4;
  if (size % 5 == 0) options.settings.fixed_inputs["c"] = "1";
  try {
    to_json(split(kModel, "unused", options));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  fs::remove(kModel);
  return 0;
}
