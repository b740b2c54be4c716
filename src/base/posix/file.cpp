#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

namespace onnxsplit {
namespace {

[[noreturn]] void fail_errno(std::string_view action, const fs::path& path) {
  fail_on_file(action, path, {errno == EDQUOT ? ENOSPC : errno, std::generic_category()});
}

int flags_for(File::Mode mode) {
  switch (mode) {
    case File::Mode::kUpdate:
      return O_WRONLY;
    case File::Mode::kCreate:
      return O_WRONLY | O_CREAT | O_EXCL;
    case File::Mode::kReplace:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case File::Mode::kFolder:
      return O_RDONLY | O_DIRECTORY;
    default:
      return O_RDONLY;
  }
}

}  // namespace

File::File(fs::path path, Mode mode)
    : path_(std::move(path)), handle_(::open(path_.c_str(), flags_for(mode) | O_CLOEXEC, 0666)) {
  if (handle_ < 0) fail_errno((flags_for(mode) & O_WRONLY) != 0 ? "write" : "open", path_);
}

File::~File() {
  if (handle_ >= 0) ::close(handle_);
}

void File::close() {
  if (::close(std::exchange(handle_, -1)) != 0) fail_errno("write", path_);
}

size_t File::read_some(uint64_t offset, std::span<char> bytes) const {
  const ssize_t count = ::pread(handle_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count < 0) fail_errno("read", path_);
  return count;
}

size_t File::write_some(uint64_t offset, std::string_view bytes) const {
  const ssize_t count = ::pwrite(handle_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count < 0) fail_errno("write", path_);
  return count;
}

size_t File::read_next(std::span<char> bytes) const {
  const ssize_t count = ::read(handle_, bytes.data(), bytes.size());
  if (count < 0) fail_errno("read", path_);
  return count;
}

#ifdef __linux__

void File::reserve(uint64_t size) const {
  if (size == 0 || ::fallocate(handle_, 0, 0, static_cast<off_t>(size)) == 0) return;
  if (errno != EOPNOTSUPP && errno != ENOSYS && errno != EINTR) fail_errno("write", path_);
}

uint64_t File::copy_from(const File& source, uint64_t source_offset, uint64_t offset, uint64_t length) const {
  auto from = static_cast<off_t>(source_offset);
  auto to = static_cast<off_t>(offset);
  uint64_t done = 0;
  while (done < length) {
    const ssize_t copied = ::copy_file_range(source.handle_, &from, handle_, &to, length - done, 0);
    if (copied <= 0) break;
    done += copied;
  }
  return done;
}

#else

// macOS clones only whole files. A full disk shows when it is written to.
void File::reserve(uint64_t) const {}

uint64_t File::copy_from(const File&, uint64_t, uint64_t, uint64_t) const { return 0; }

#endif

File::Lock File::lock(bool waits) {  // NOLINT(readability-make-member-function-const): it is not on Windows
  if (::flock(handle_, LOCK_EX | (waits ? 0 : LOCK_NB)) == 0) return Lock::kTaken;
  return errno == EWOULDBLOCK ? Lock::kBusy : Lock::kUnsupported;
}

bool may_be_in_use(const std::error_code&) { return false; }

}  // namespace onnxsplit
