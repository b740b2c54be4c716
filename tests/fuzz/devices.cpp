// Any text as a list of devices, through to a plan for them.
#include "samples.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  try {
    fuzz::make_plan(fuzz::small_model(),
                    {.devices = parse_devices({reinterpret_cast<const char*>(data), size})});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
