#pragma once

#include "model/weight_store.h"
#include "onnxsplit/common.h"
#include "write/file_layout.h"
#include "write/neighbours.h"

namespace onnxsplit {

/// Makes a folder, and takes back what it made if that is still empty at the end.
class MadeFolder {
 public:
  explicit MadeFolder(const fs::path& folder);
  MadeFolder(const MadeFolder&) = delete;
  MadeFolder& operator=(const MadeFolder&) = delete;
  ~MadeFolder();

  void keep() { made_.clear(); }

 private:
  std::vector<fs::path> made_;
};

/// A folder that is ours alone for now. Files are written into a staging folder inside it, and then moved.
class Workspace {
 public:
  enum class IfBusy : uint8_t { kFail, kWait };

  /// No file of `sources` is ever removed.
  Workspace(const WeightStore& sources, const fs::path& folder, IfBusy if_busy, const Observer& observer);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// Replaces the files `old` by `files`. The last of those is the seal: it goes first and comes last, so
  /// whenever it is there, the files that it came with are too.
  /// An old file that another model reads stays, and it is a FileError if one of `files` has its name.
  void replace(const FileNames& old, const std::vector<OutputFile>& files) const;

 private:
  [[nodiscard]] fs::path staging() const;
  [[nodiscard]] FileNames names_to_clear(const FileNames& old, const std::vector<OutputFile>& files) const;
  void swap_files(const std::vector<std::string>& leaving, const std::vector<OutputFile>& coming) const;
  [[nodiscard]] bool may_remove(const std::string& name) const;
  void remove_empty_folders_of(const std::string& name) const;
  void clear_leftovers() const;
  void claim(IfBusy if_busy);

  const WeightStore& sources_;
  const Observer& observer_;
  fs::path folder_;
  MadeFolder made_;
  File lock_;
  bool has_marker_ = false;
};

/// A small file that takes its name only on `commit`, and else leaves no trace. If a kill leaves one, the
/// next in its folder clears it.
class PendingFile {
 public:
  PendingFile(fs::path path, std::string_view contents);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void commit() const;

 private:
  fs::path path_;
  MadeFolder made_;
  fs::path temporary_;
  File lock_;
};

/// Whether anything has this name, even a link that leads nowhere.
bool is_present(const fs::path& path);

/// Throws a FileError if `path` is a model's own file or one of its data files.
void require_not_source(const WeightStore& sources, const fs::path& path);

}  // namespace onnxsplit
