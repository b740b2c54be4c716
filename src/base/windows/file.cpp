#include "base/file.h"

#include <windows.h>
// It needs the header above.
#include <winioctl.h>

#include <utility>

namespace onnxsplit {
namespace {

/// A folder cannot be locked, so this file in it is. It goes with its last handle, even after a kill.
constexpr const char* kLockFile = ".onnxsplit-lock";
/// A lock bars reads and writes of its bytes, so it is on one past the end of any file.
constexpr uint64_t kLockedByte = uint64_t{1} << 62;
constexpr uint64_t kClusterBytes = 4096;
constexpr DWORD kPollMilliseconds = 20;

[[noreturn]] void fail_last_error(std::string_view action, const fs::path& path) {
  fail_on_file(action, path, {static_cast<int>(GetLastError()), std::system_category()});
}

HANDLE as_handle(std::intptr_t number) {
  return reinterpret_cast<HANDLE>(number);  // NOLINT(performance-no-int-to-ptr)
}

OVERLAPPED at(uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

std::intptr_t open_file(const fs::path& path, DWORD access, DWORD creation) {
  // As on other systems, others may write, rename and remove a file that we have open.
  return reinterpret_cast<std::intptr_t>(CreateFileW(fs::system_form(path).c_str(), access,
                                                     FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                                     nullptr, creation, FILE_ATTRIBUTE_NORMAL, nullptr));
}

File::Lock lock_folder(const fs::path& folder, bool waits, std::intptr_t& handle) {
  // While the last holder's file is being removed, access to its name is denied.
  for (int denials = 0; denials < 10; Sleep(kPollMilliseconds)) {
    handle = reinterpret_cast<std::intptr_t>(CreateFileW(fs::system_form(folder / kLockFile).c_str(),
                                                         GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                                                         FILE_FLAG_DELETE_ON_CLOSE, nullptr));
    if (handle != -1) return File::Lock::kTaken;
    const bool is_held = GetLastError() == ERROR_SHARING_VIOLATION;
    if (is_held && !waits) return File::Lock::kBusy;
    denials = is_held ? 0 : denials + 1;
  }
  return File::Lock::kUnsupported;
}

}  // namespace

File::File(fs::path path, Mode mode) : path_(std::move(path)) {
  if (mode == Mode::kFolder) return;

  DWORD creation = OPEN_EXISTING;
  if (mode == Mode::kCreate) creation = CREATE_NEW;
  if (mode == Mode::kReplace) creation = CREATE_ALWAYS;
  handle_ = open_file(path_, mode == Mode::kRead ? GENERIC_READ : GENERIC_WRITE, creation);
  if (handle_ == -1) fail_last_error(mode == Mode::kRead ? "open" : "write", path_);
}

File::~File() {
  if (handle_ != -1) CloseHandle(as_handle(handle_));
}

void File::close() {
  if (CloseHandle(as_handle(std::exchange(handle_, -1))) == 0) fail_last_error("write", path_);
}

size_t File::read_some(uint64_t offset, std::span<char> bytes) const {
  OVERLAPPED place = at(offset);
  DWORD count = 0;
  if (ReadFile(as_handle(handle_), bytes.data(), static_cast<DWORD>(bytes.size()), &count, &place) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF)
    fail_last_error("read", path_);
  return count;
}

size_t File::write_some(uint64_t offset, std::string_view bytes) const {
  OVERLAPPED place = at(offset);
  DWORD count = 0;
  if (WriteFile(as_handle(handle_), bytes.data(), static_cast<DWORD>(bytes.size()), &count, &place) == 0)
    fail_last_error("write", path_);
  return count;
}

size_t File::read_next(std::span<char> bytes) const {
  DWORD count = 0;
  if (ReadFile(as_handle(handle_), bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr) == 0 &&
      GetLastError() != ERROR_BROKEN_PIPE)
    fail_last_error("read", path_);
  return count;
}

void File::reserve(uint64_t size) const {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  if (SetFileInformationByHandle(as_handle(handle_), FileEndOfFileInfo, &end, sizeof end) == 0)
    fail_last_error("write", path_);
}

// ReFS, which a Dev Drive has, clones whole clusters. Other file systems refuse.
uint64_t File::copy_from(const File& source, uint64_t source_offset, uint64_t offset, uint64_t length) const {
  DUPLICATE_EXTENTS_DATA range{.FileHandle = as_handle(source.handle_)};
  range.SourceFileOffset.QuadPart = static_cast<LONGLONG>(source_offset);
  range.TargetFileOffset.QuadPart = static_cast<LONGLONG>(offset);
  range.ByteCount.QuadPart = static_cast<LONGLONG>(length - (length % kClusterBytes));

  DWORD unused = 0;
  const BOOL is_cloned = DeviceIoControl(as_handle(handle_), FSCTL_DUPLICATE_EXTENTS_TO_FILE, &range,
                                         sizeof range, nullptr, 0, &unused, nullptr);
  return is_cloned != 0 ? range.ByteCount.QuadPart : 0;
}

File::Lock File::lock(bool waits) {
  if (handle_ == -1) return lock_folder(path_, waits, handle_);

  OVERLAPPED place = at(kLockedByte);
  const DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | (waits ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
  if (LockFileEx(as_handle(handle_), flags, 0, 1, 0, &place) != 0) return Lock::kTaken;
  return GetLastError() == ERROR_LOCK_VIOLATION ? Lock::kBusy : Lock::kUnsupported;
}

bool may_be_in_use(const std::error_code& error) { return error == std::errc::permission_denied; }

}  // namespace onnxsplit
