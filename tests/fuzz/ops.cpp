// Any text as a list of ops, through to a plan for that device.
#include "samples.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  SplitOptions options{.dry_run = true};
  // With a line break, the text is not taken for the path of a file.
  (size % 2 == 0 ? options.supported_ops : options.unsupported_ops) = {std::string(data, data + size) + "\n"};
  try {
    split("tests/formats/v1/model.onnx", "build/fuzz/unwritten", options);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
