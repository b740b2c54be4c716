// Any bytes: an array that can be read must survive being written and read again.
#include "verify/npy.h"

#include <cstdlib>

#include "onnxsplit/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  Array array;
  try {
    array = parse_npy({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  if (parse_npy(to_npy(array)) != array) std::abort();
  return 0;
}
