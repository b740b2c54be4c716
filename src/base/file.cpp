#include "base/file.h"

#include <algorithm>
#include <array>

#include "base/messages.h"

namespace onnxsplit {

constexpr size_t kMostAtOnce = size_t{1} << 30;  // Windows and macOS count in 32 bits

std::string File::read(uint64_t offset, size_t length) const {
  std::string bytes(length, '\0');
  read(offset, bytes);
  return bytes;
}

void File::read(uint64_t offset, std::span<char> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const size_t count =
        read_some(offset + done, bytes.subspan(done, std::min(bytes.size() - done, kMostAtOnce)));
    if (count == 0)
      fail<FileError>("{} shrank while it was being read; run again once nothing writes to it",
                      path_.string());
    done += count;
  }
}

void File::write(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();)
    done += write_some(offset + done, bytes.substr(done, kMostAtOnce));
}

std::string reason_of(const std::error_code& error) { return error.default_error_condition().message(); }

void fail_on_file(std::string_view action, const fs::path& path, const std::error_code& error) {
  const bool is_full = error == std::errc::no_space_on_device || error == std::errc::file_too_large;
  const char* next_step =
      is_full ? "free some space, or write elsewhere" : "check the path and its permissions";
  fail<FileError>("cannot {} {}: {}; {}{}", action, path.string(), reason_of(error),
                  may_be_in_use(error) ? "close any program that has it open, or " : "", next_step);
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
  return std::filesystem::equivalent(fs::system_form(a), fs::system_form(b), missing);
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

std::string_view why_not_inside(const fs::path& name) {
  if (name.has_root_path()) return "is an absolute path";
  if (name.climbs()) return "climbs out of the folder";
  return fs::has_reserved_name(name) ? "has a name that the system reserves" : "";
}

bool lies_under(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace onnxsplit
