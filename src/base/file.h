#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "base/path.h"

namespace onnxsplit {

/// An open file. Every failure is a FileError that names the path.
class File {
 public:
  enum class Mode : uint8_t {
    kRead,
    kUpdate,   ///< write into a file that exists
    kCreate,   ///< write a file that must not exist yet
    kReplace,  ///< write a file from empty, whether it exists or not
    kFolder,   ///< only to lock it
  };
  enum class Lock : uint8_t { kTaken, kBusy, kUnsupported };

  explicit File(fs::path path, Mode mode = Mode::kRead);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const fs::path& path() const { return path_; }

  [[nodiscard]] std::string read(uint64_t offset, size_t length) const;
  void read(uint64_t offset, std::span<char> bytes) const;
  /// Reads on from the last such call, as a pipe needs. Returns how much it read, which is 0 at the end.
  [[nodiscard]] size_t read_next(std::span<char> bytes) const;
  void write(uint64_t offset, std::string_view bytes) const;
  /// Claims the room on the disk, where the file system can.
  void reserve(uint64_t size) const;
  /// Has the kernel copy or clone a range, and returns how much of it that did. It may stop short, or
  /// refuse, as across file systems.
  [[nodiscard]] uint64_t copy_from(const File& source, uint64_t source_offset, uint64_t offset,
                                   uint64_t length) const;
  /// An exclusive lock, which ends with this object or with the process.
  [[nodiscard]] Lock lock(bool waits);
  /// A network file system may report a failed write only now.
  void close();

 private:
  /// Each returns how much of it that was, which is 0 at the end of the file.
  [[nodiscard]] size_t read_some(uint64_t offset, std::span<char> bytes) const;
  [[nodiscard]] size_t write_some(uint64_t offset, std::string_view bytes) const;

  fs::path path_;
  std::intptr_t handle_ = -1;
};

/// In the same words on every system.
std::string reason_of(const std::error_code& error);

/// Throws a FileError, as in "cannot write x: No space left on device", with a next step for that reason.
[[noreturn]] void fail_on_file(std::string_view action, const fs::path& path, const std::error_code& error);

/// Whether the error may mean that another program has the file open. Only Windows minds that.
bool may_be_in_use(const std::error_code& error);

/// Reads a file or a pipe to its end; more than `limit` bytes is an error.
std::string read_file(const fs::path& path, uint64_t limit);
void write_file(const fs::path& path, std::string_view bytes);

/// Whether both paths exist and lead to one file.
bool same_file(const fs::path& a, const fs::path& b);

/// The folder that holds `path`: "." for a bare name.
fs::path folder_of(const fs::path& path);

/// Why a name that is joined to a folder may be no file in it, as in "is an absolute path". Empty if it is
/// one, but for links.
std::string_view why_not_inside(const fs::path& name);

/// Whether `path` is `folder` or lies below it. Both must be canonical.
bool lies_under(const fs::path& path, const fs::path& folder);

}  // namespace onnxsplit
