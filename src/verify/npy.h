#pragma once

#include "verify/array.h"

namespace onnxsplit {

/// Reads NumPy's format for one array. Throws a FileError that says what is wrong with it.
Array parse_npy(std::string_view bytes);

/// Types that NumPy lacks are written as raw bytes of the same width. One narrower than a byte is an error.
std::string to_npy(const Array& array);

}  // namespace onnxsplit
