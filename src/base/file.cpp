#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/messages.h"

namespace onnxsplit {

namespace {

/// Throws a FileError for `errno`, as in "cannot write x: No space left on device".
[[noreturn]] void fail_errno(std::string_view action, const fs::path& path) {
  const int code = errno;
  const char* next_step = "check the path and its permissions";
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) next_step = "free some space, or write elsewhere";
  fail<FileError>("cannot {} {}: {}; {}", action, path.string(), std::generic_category().message(code),
                  next_step);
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
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags_for(mode) | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_errno((flags_for(mode) & O_WRONLY) != 0 ? "write" : "open", path_);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_errno("write", path_);
}

std::string File::read(uint64_t offset, size_t length) const {
  std::string bytes(length, '\0');
  read(offset, bytes);
  return bytes;
}

void File::read(uint64_t offset, std::span<char> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) fail_errno("read", path_);
    if (count == 0)
      fail<FileError>("{} shrank while it was being read; run again once nothing writes to it",
                      path_.string());
    done += count;
  }
}

void File::write(uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail_errno("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

size_t File::read_next(std::span<char> bytes) const {
  const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
  if (count < 0) fail_errno("read", path_);
  return count;
}

void File::reserve(uint64_t size) const {
  if (size == 0 || ::fallocate(descriptor_, 0, 0, static_cast<off_t>(size)) == 0) return;
  if (errno != EOPNOTSUPP && errno != ENOSYS && errno != EINTR) fail_errno("write", path_);
}

uint64_t File::copy_from(const File& source, uint64_t source_offset, uint64_t offset, uint64_t length) const {
  auto from = static_cast<off_t>(source_offset);
  auto to = static_cast<off_t>(offset);
  uint64_t done = 0;
  while (done < length) {
    const ssize_t copied = ::copy_file_range(source.descriptor_, &from, descriptor_, &to, length - done, 0);
    if (copied <= 0) break;
    done += copied;
  }
  return done;
}

File::Lock File::lock(bool waits) const {
  if (::flock(descriptor_, LOCK_EX | (waits ? 0 : LOCK_NB)) == 0) return Lock::kTaken;
  return errno == EWOULDBLOCK ? Lock::kBusy : Lock::kUnsupported;
}

std::string read_file(const fs::path& path, uint64_t limit) {
  const File file(path);
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (const size_t count = file.read_next(buffer)) {
    bytes.append(buffer.data(), count);
    if (bytes.size() > limit)
      fail<FileError>("{} is past the limit of {} for such a file; check that it is the file you meant",
                      path.string(), describe_size(limit));
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  File file(path, File::Mode::kReplace);
  file.write(0, bytes);
  file.close();
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

bool lies_under(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace onnxsplit
