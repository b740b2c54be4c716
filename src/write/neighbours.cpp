// Which models would lose their weights if some files went. A location cannot climb out of its model's
// folder, so such a model lies beside the files or above them.
//
// What a run removes is an entry of a folder, so entries are compared, and not the files behind them:
//
//   a.onnx reads link -> model.data     a.onnx needs both entries
//   b.onnx reads a hard link to it      b.onnx keeps its weights when model.data goes
#include "write/neighbours.h"

#include <algorithm>
#include <vector>

#include "base/messages.h"
#include "write/named_files.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxLinksInARow = 40;

/// The one spelling of a folder's entry, which may itself be a link. Empty if the folder is out of reach.
fs::path entry_of(const fs::path& path) {
  std::error_code error;
  const fs::path folder = fs::canonical(folder_of(path), error);
  if (error) return {};

  // Where the case of letters does not count, this gives the one that the file was made with.
  const fs::path real = fs::canonical(path, error);
  return error || fs::own_type(path) == fs::file_type::symlink ? folder / path.filename() : real;
}

/// The entry of a path, and each that its links lead through.
std::vector<fs::path> entries_behind(const fs::path& path) {
  std::vector<fs::path> entries = {entry_of(path)};
  while (entries.size() <= kMaxLinksInARow) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(entries.back(), no_link);
    if (no_link) break;
    entries.push_back(entry_of(entries.back().parent_path() / target));
  }
  return entries;
}

/// Files that a run is about to replace or remove.
class FilesAtStake {
 public:
  FilesAtStake(const fs::path& folder, const FileNames& names) {
    std::error_code missing;
    for (const std::string& name : names)
      if (fs::exists(folder / name, missing)) names_[entry_of(folder / name)] = name;
  }

  [[nodiscard]] FileNames read_by(const fs::path& model) const {
    FileNames read;
    for (const std::string& location : named_locations(model))
      for (const fs::path& entry : entries_behind(folder_of(model) / location))
        if (const auto found = names_.find(entry); found != names_.end()) read.insert(found->second);
    return read;
  }

  /// Whether a path is one of the files, or a link to one.
  [[nodiscard]] bool include(const fs::path& path) const {
    return std::ranges::any_of(entries_behind(path),
                               [&](const fs::path& entry) { return names_.contains(entry); });
  }

  /// Those that hold the files, and all above them.
  [[nodiscard]] std::set<fs::path> folders() const {
    std::set<fs::path> folders;
    for (const auto& [entry, name] : names_)
      for (fs::path folder = entry.parent_path(); folders.insert(folder).second;)
        folder = folder.parent_path();
    return folders;
  }

 private:
  std::map<fs::path, std::string> names_;  // by entry
};

}  // namespace

FileNames files_read_by(const fs::path& model, const fs::path& folder, const FileNames& names) {
  return FilesAtStake(folder, names).read_by(model);
}

ReadersByName find_other_readers(const fs::path& folder, const FileNames& names) {
  const FilesAtStake files(folder, names);
  ReadersByName readers;
  for (const fs::path& place : files.folders()) {
    // In the output's folder a model may have any name, as model.onnx.bak has. Above it, we open few files.
    const bool is_above = !lies_under(place, fs::canonical(folder));
    for (const fs::path& path : fs::list(place)) {
      if (is_above && path.extension() != ".onnx") continue;
      if (files.include(path)) continue;
      for (const std::string& name : files.read_by(path)) readers.try_emplace(name, path);
    }
  }
  return readers;
}

void require_no_reader(const ReadersByName& readers, const fs::path& folder, const std::string& name) {
  if (const auto reader = readers.find(name); reader != readers.end())
    fail<FileError>("{} holds weights of {}, so it is left alone; remove that model, or write elsewhere",
                    (folder / name).string(), reader->second.string());
}

}  // namespace onnxsplit
