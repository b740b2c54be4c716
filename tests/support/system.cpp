#include "support/system.h"

#include <gmock/gmock.h>

#include "base/file.h"

namespace onnxsplit {

// libc++ for Windows cuts a size off at 32 bits.
void fs::resize_file(const path& file, uint64_t size) {
  if (size <= fs::file_size(file)) return std::filesystem::resize_file(file, size);
  File(file, File::Mode::kUpdate).write(size - 1, std::string(1, '\0'));
}

void fs::create_symlink(const path& target, const path& link) {
  std::error_code refused;
  std::filesystem::create_symlink(target, link, refused);
  if (own_type(link) == file_type::symlink) return;
  if (test::kIsWindows) test::skip("needs symbolic links");
  throw filesystem_error("create_symlink", link, refused);
}

void test::skip(const char* why) {
  [&] { GTEST_SKIP() << why; }();
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, why});
}

}  // namespace onnxsplit

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
