// Any text as assignments, held against a small model.
#include "samples.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  try {
    apply_assignments(fuzz::small_model(), parse_plan({reinterpret_cast<const char*>(data), size}), {});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
