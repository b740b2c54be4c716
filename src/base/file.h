#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace onnxsplit {

namespace fs = std::filesystem;

/// Throws a FileError for `errno`, as in "cannot write x: No space left on device".
[[noreturn]] void fail_errno(std::string_view action, const fs::path& path);

/// An open file descriptor. Every failure is a FileError that names the path.
class File {
 public:
  File(fs::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const fs::path& path() const { return path_; }

  [[nodiscard]] std::string read(uint64_t offset, size_t length) const;
  void read(uint64_t offset, std::span<char> bytes) const;
  void write(uint64_t offset, std::string_view bytes) const;
  /// A network file system may report a failed write only now.
  void close();

 private:
  fs::path path_;
  int descriptor_;
};

/// Reads a file or a pipe to its end; more than `limit` bytes is an error.
std::string read_file(const fs::path& path, uint64_t limit);
void write_file(const fs::path& path, std::string_view bytes);

/// Whether both paths exist and lead to one file.
bool same_file(const fs::path& a, const fs::path& b);

/// The folder that holds `path`: "." for a bare name.
fs::path folder_of(const fs::path& path);

/// Whether `path` is `folder` or lies below it. Both must be canonical.
bool lies_under(const fs::path& path, const fs::path& folder);

}  // namespace onnxsplit
