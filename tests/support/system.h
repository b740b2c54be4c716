// What the tests ask of the system that they run on. A test that it cannot serve is skipped, and says why.
#pragma once

#include "base/path.h"

namespace onnxsplit::fs {

using std::filesystem::copy;
using std::filesystem::copy_file;
using std::filesystem::create_hard_link;
using std::filesystem::temp_directory_path;

void resize_file(const path& file, uint64_t size);
void create_symlink(const path& target, const path& link);

}  // namespace onnxsplit::fs

namespace onnxsplit::test {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

/// Ends the running test, from any depth.
[[noreturn]] void skip(const char* why);

}  // namespace onnxsplit::test
