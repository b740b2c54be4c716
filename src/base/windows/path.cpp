#include "base/path.h"

#include <algorithm>
#include <regex>

#include "base/windows/wide.h"

namespace onnxsplit::fs {
namespace {

constexpr std::wstring_view kLong = LR"(\\?\)";
constexpr std::wstring_view kLongShare = LR"(\\?\UNC\)";
constexpr std::wstring_view kDevice = LR"(\\.\)";
constexpr std::wstring_view kShare = LR"(\\)";
/// Up to this length, a data file's name still fits behind it.
constexpr size_t kLongestPlain = 160;

path::Native plain_form(path::Native file) {
  const std::wstring& text = file.native();
  if (text.starts_with(kLongShare)) return std::wstring(kShare) + text.substr(kLongShare.size());
  if (text.starts_with(kLong) && text.find(L':') == kLong.size() + 1) return text.substr(kLong.size());
  return file;
}

}  // namespace

path::path(Native native) : Native(plain_form(std::move(native))) {}

path::path(std::string_view text) : path(Native(to_wide(text))) {}

std::string path::string() const {
  std::string text = to_utf8(native());
  std::ranges::replace(text, '\\', '/');
  return text;
}

path::Native system_form(const path& file) {
  std::wstring whole(GetFullPathNameW(file.c_str(), 0, nullptr, nullptr), L'\0');
  whole.resize(GetFullPathNameW(file.c_str(), static_cast<DWORD>(whole.size()), whole.data(), nullptr));
  if (whole.empty() || whole.starts_with(kLong) || whole.starts_with(kDevice)) return whole;
  if (whole.starts_with(kShare)) return std::wstring(kLongShare) + whole.substr(kShare.size());
  return std::wstring(kLong) + whole;
}

path::Native runtime_form(const path& file) {
  const path::Native whole = system_form(file);
  return whole.native().size() <= kLongestPlain ? plain_form(whole) : whole;
}

path canonical(const path& file, std::error_code& error) {
  path whole = system_form(file);
  path real = std::filesystem::canonical(system_form(whole), error);
  if (!error) return real;

  // Some RAM disks cannot name their files, nor can Wine past 260 characters. What is no link is where it
  // seems.
  const DWORD attributes = GetFileAttributesW(system_form(whole).c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES || (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) return {};
  error.clear();
  if (!whole.has_relative_path()) return whole;
  real = fs::canonical(whole.parent_path(), error);
  return whole.has_filename() ? real / whole.filename() : real;
}

// libc++ takes a junction for a folder, and fails on a file that we may not open.
file_type own_type(const path& file) {
  const path::Native whole = system_form(file);
  const DWORD attributes = GetFileAttributesW(whole.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES)
    return GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION
               ? file_type::unknown
               : file_type::not_found;

  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) {
    WIN32_FIND_DATAW found{};
    FindClose(FindFirstFileW(whole.c_str(), &found));
    if (IsReparseTagNameSurrogate(found.dwReserved0) != 0)
      return file_type::symlink;  // unlike a file of OneDrive's
  }
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? file_type::directory : file_type::regular;
}

bool has_reserved_name(const path& file) {
  // A device; a stream or a drive; or a name whose end Windows would drop.
  static const std::regex kReserved(
      R"((CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)(\d|¹|²|³)) *(\..*)?|.*:.*|.*[. ])", std::regex::icase);
  return std::ranges::any_of(file, [](const path& part) {
    constexpr size_t kLongestName = 3 * 255;
    const std::string name = part.string();
    return name != "." && name != ".." && name.size() <= kLongestName && std::regex_match(name, kReserved);
  });
}

}  // namespace onnxsplit::fs
