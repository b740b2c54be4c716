#include "base/path.h"

#include <algorithm>

namespace onnxsplit::fs {

bool path::climbs() const {
  return std::ranges::any_of(*this, [](const path& part) { return part == ".."; });
}

path canonical(const path& file) {
  std::error_code error;
  path real = fs::canonical(file, error);
  if (error) throw filesystem_error("canonical", file, error);
  return real;
}

file_time_type last_write_time(const path& file) {
  return std::filesystem::last_write_time(system_form(file));
}

uintmax_t hard_link_count(const path& file) { return std::filesystem::hard_link_count(system_form(file)); }

void remove_all(const path& file) {
  if (own_type(file) == file_type::directory)
    for (const path& entry : list(file)) remove_all(entry);

  std::error_code error;
  if (fs::remove(file, error) || !error || own_type(file) != file_type::regular) return;
  // Windows keeps a file that is read-only.
  std::filesystem::permissions(system_form(file), std::filesystem::perms::owner_write,
                               std::filesystem::perm_options::add, error);
  fs::remove(file, error);
}

// The standard library's own walks upwards would take the start of a long path's form for folders.
void create_directories(const path& folder) {
  if (!folder.has_relative_path() || fs::is_directory(folder)) return;
  if (!fs::exists(folder.parent_path())) create_directories(folder.parent_path());
  fs::create_directory(folder);
}

path weakly_canonical(const path& file) {
  const path whole = std::filesystem::absolute(file.empty() ? path(".") : file);
  if (fs::exists(whole) || !whole.has_relative_path()) return fs::canonical(whole);
  return (weakly_canonical(whole.parent_path()) / whole.filename()).lexically_normal();
}

std::vector<path> list(const path& folder) {
  std::vector<path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(system_form(folder), error), end; !error && entry != end;
       entry.increment(error))
    files.push_back(folder / path(entry->path().filename()));
  std::ranges::sort(files, {}, &path::string);
  return files;
}

}  // namespace onnxsplit::fs
