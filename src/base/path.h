// Our own std::filesystem, since Windows' takes text in a local code page and refuses a path past 260
// characters. Here text is UTF-8 with "/" on every system, and a path may have any length.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace onnxsplit::fs {

using std::filesystem::file_time_type;
using std::filesystem::file_type;
using std::filesystem::filesystem_error;

// NOLINTBEGIN(readability-identifier-naming, google-explicit-constructor)
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
class path : public std::filesystem::path {
 public:
  using Native = std::filesystem::path;

  path() = default;
  path(Native native);
  path(std::string_view text);
  path(const std::string& text) : path(std::string_view(text)) {}
  path(const char* text) : path(std::string_view(text)) {}

  [[nodiscard]] std::string string() const;
  [[nodiscard]] path filename() const { return Native::filename(); }
  [[nodiscard]] path stem() const { return Native::stem(); }
  [[nodiscard]] path extension() const { return Native::extension(); }
  [[nodiscard]] path parent_path() const { return Native::parent_path(); }
  [[nodiscard]] path lexically_normal() const { return Native::lexically_normal(); }
  [[nodiscard]] path lexically_relative(const path& base) const { return Native::lexically_relative(base); }
  /// Whether one of its parts is "..".
  [[nodiscard]] bool climbs() const;

  friend path operator/(const path& folder, const path& name) { return Native(folder) /= name; }
  friend bool operator==(const path& a, const path& b) { return a.compare(b) == 0; }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
// NOLINTEND(readability-identifier-naming, google-explicit-constructor)

/// What the system's calls take, at any length.
path::Native system_form(const path& file);
/// What a runtime takes. It joins locations to it, which the form for long paths allows only in part.
path::Native runtime_form(const path& file);
/// Whether this system takes one of its parts for a device or for another file, as Windows does with "NUL".
bool has_reserved_name(const path& file);

// Each throws a filesystem_error, unless it is given an error_code.
// clang-format off
bool exists(const path& file, auto&... error) { return std::filesystem::exists(system_form(file), error...); }
bool is_directory(const path& file, auto&... error) { return std::filesystem::is_directory(system_form(file), error...); }
bool is_regular_file(const path& file, auto&... error) { return std::filesystem::is_regular_file(system_form(file), error...); }
uintmax_t file_size(const path& file, auto&... error) { return std::filesystem::file_size(system_form(file), error...); }
path read_symlink(const path& file, auto&... error) { return std::filesystem::read_symlink(system_form(file), error...); }
bool create_directory(const path& folder, auto&... error) { return std::filesystem::create_directory(system_form(folder), error...); }
bool remove(const path& file, auto&... error) { return std::filesystem::remove(system_form(file), error...); }
void rename(const path& from, const path& to, auto&... error) { std::filesystem::rename(system_form(from), system_form(to), error...); }
// clang-format on

path canonical(const path& file, std::error_code& error);
path canonical(const path& file);
file_time_type last_write_time(const path& file);
uintmax_t hard_link_count(const path& file);
/// That of a link, and not of what it leads to.
file_type own_type(const path& file);
/// Follows no link, and goes on past what cannot be removed.
void remove_all(const path& file);
void create_directories(const path& folder);
/// Absolute, and canonical as far as it exists.
path weakly_canonical(const path& file);
/// What a folder holds, in order. Nothing, if we may not list it.
std::vector<path> list(const path& folder);

}  // namespace onnxsplit::fs
