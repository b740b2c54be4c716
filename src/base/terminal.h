#pragma once

#include <unistd.h>

#include <cstdio>

namespace onnxsplit {

inline bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }

}  // namespace onnxsplit
