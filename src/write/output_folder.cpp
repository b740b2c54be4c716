// All is written into a staging folder first. Then: a journal names the files of the old and the new result,
// the old manifest goes, the old files go, the new ones move in, and the new manifest comes last. A run that
// finds a journal and no manifest knows that one was killed in between, and clears what the journal names.
#include "write/output_folder.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <ranges>
#include <regex>
#include <set>

#include "base/messages.h"
#include "manifest/manifest.h"
#include "plan/plan_text.h"
#include "write/copier.h"

namespace onnxsplit {
namespace {

constexpr const char* kStaging = ".onnxsplit-staging";
constexpr const char* kJournal = "journal";

using Names = std::set<std::string>;

bool is_present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

/// Makes a folder, and takes back what it made if that is still empty at the end.
class MadeFolder {
 public:
  explicit MadeFolder(const fs::path& folder) {
    for (fs::path missing = folder; !missing.empty() && !is_present(missing); missing = missing.parent_path())
      made_.push_back(missing);
    std::error_code error;
    fs::create_directories(folder, error);
    if (error)
      fail<FileError>("cannot make the folder {}: {}; choose another with -o", folder.string(),
                      error.message());
  }
  MadeFolder(const MadeFolder&) = delete;
  MadeFolder& operator=(const MadeFolder&) = delete;
  ~MadeFolder() {
    std::error_code not_empty;
    for (const fs::path& folder : made_) fs::remove(folder, not_empty);
  }

  void keep() { made_.clear(); }

 private:
  std::vector<fs::path> made_;
};

/// A folder that is ours alone for now, with an empty staging folder in it.
class Workspace {
 public:
  enum class IfBusy : uint8_t { kFail, kWait };

  Workspace(const Model& model, const fs::path& folder, IfBusy if_busy)
      : model_(model), folder_(folder), made_(folder), lock_(folder, O_RDONLY | O_DIRECTORY) {
    // The kernel drops the lock with the process, so a killed run blocks nobody.
    if (::flock(lock_.descriptor(), LOCK_EX | (if_busy == IfBusy::kFail ? LOCK_NB : 0)) != 0 &&
        errno == EWOULDBLOCK) {
      made_.keep();
      fail<FileError>("another run is writing into {}; wait for it, or choose another folder with -o",
                      folder.string());
    }
    clear_leftovers();
    fs::create_directory(staging());
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    try {
      clear_leftovers();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run tries again
    }
  }

  [[nodiscard]] fs::path staging() const { return folder_ / kStaging; }

  /// Only plain names, which cannot lead out of the folder, and never a file of the source.
  void remove(const std::string& name) const {
    const fs::path path = folder_ / name;
    if (path.filename() == name && !fs::is_directory(fs::symlink_status(path)) && !model_.is_stored_in(path))
      fs::remove(path);
  }

  void move_in(const std::string& name) const { fs::rename(staging() / name, folder_ / name); }

  void write_journal(const Names& names) const {
    write_file(staging() / "journal.new", fmt::to_string(fmt::join(names, "\n")));
    fs::rename(staging() / "journal.new", staging() / kJournal);
  }

 private:
  void clear_leftovers() const {
    if (is_present(staging() / kJournal) && !is_present(folder_ / kManifestName)) {
      const std::string journal = read_file(staging() / kJournal, kMaxPlanBytes);
      for (const std::string_view name : absl::StrSplit(journal, '\n')) remove(std::string(name));
    }
    fs::remove_all(staging());
  }

  const Model& model_;
  fs::path folder_;
  MadeFolder made_;
  File lock_;
};

bool is_shard_name(const std::string& name) {
  static const std::regex kPattern(R"(split_\d{1,9}\.onnx(\.data)?)");
  return std::regex_match(name, kPattern);
}

/// The files of the result that is in a folder now.
struct EarlierResult {
  Names owned;
  Names referenced;  ///< a source's data files
};

EarlierResult earlier_result(const fs::path& folder) {
  if (!is_present(folder / kManifestName)) return {};
  Manifest manifest;
  try {
    manifest = read_manifest(folder);
  } catch (const Error&) {
    fail<FileError>(
        "{} is not a manifest that this onnxsplit wrote, so it is left alone; move it away, or choose "
        "another folder with -o",
        (folder / kManifestName).string());
  }
  EarlierResult result{.owned = {manifest.extra_files.begin(), manifest.extra_files.end()}};
  for (const ShardSummary& shard : manifest.shards) {
    if (is_shard_name(shard.file)) result.owned.insert(shard.file);
    for (const std::string& name : shard.data_files)
      (manifest.settings.weights != Weights::kReference && is_shard_name(name) ? result.owned
                                                                               : result.referenced)
          .insert(name);
  }
  return result;
}

void require_replaceable(const Model& model, const fs::path& path, const EarlierResult& earlier) {
  require_not_source(model, path);
  const std::string name = path.filename().string();
  const bool is_ours =
      earlier.owned.contains(name) || (is_shard_name(name) && !earlier.referenced.contains(name));
  if (is_present(path) && (!is_ours || fs::is_directory(path)))
    fail<FileError>(
        "{} is not from an earlier split, so it is left alone; move it away, or choose another folder with "
        "-o",
        path.string());
}

}  // namespace

void require_not_source(const Model& model, const fs::path& path) {
  if (model.is_stored_in(path))
    fail<FileError>("{} is a file of the source model, which is never changed; write elsewhere",
                    path.string());
}

void publish_result(const Model& model, std::vector<OutputFile> files, const Manifest& manifest,
                    const fs::path& folder, unsigned jobs, const Observer& observer) {
  if (observer.progress) observer.progress(0, 0);
  const Workspace workspace(model, folder, Workspace::IfBusy::kFail);
  const EarlierResult earlier = earlier_result(folder);
  Names names = earlier.owned;
  for (const std::string& name : names) require_not_source(model, folder / name);
  for (const OutputFile& file : files) {
    require_replaceable(model, folder / file.name, earlier);
    names.insert(file.name);
  }
  files.push_back({.name = kManifestName, .contents = FileLayout(to_json(manifest))});
  write_files(model, files, workspace.staging(), jobs, observer);

  workspace.write_journal(names);
  fs::remove(folder / kManifestName);
  for (const std::string& name : names) workspace.remove(name);
  for (const OutputFile& file : files) workspace.move_in(file.name);

  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (is_shard_name(name) && !names.contains(name) && !model.is_stored_in(entry.path()))
      warn(observer,
           fmt::format("{} is no part of this result and was left as it is", entry.path().string()));
  }
}

void publish_files(const Model& model, const std::vector<OutputFile>& files, const fs::path& folder,
                   const Observer& observer) {
  for (const OutputFile& file : files) {
    const fs::path path = folder / file.name;
    require_not_source(model, path);
    // The user named the first file. The others are ours only if that one is there too.
    if (is_present(path) && (!fs::is_regular_file(path) || !is_present(folder / files.front().name)))
      fail<FileError>("{} is in the way, and is left alone; move it, or choose another name with -o",
                      path.string());
  }
  if (observer.progress) observer.progress(0, 0);
  const Workspace workspace(model, folder, Workspace::IfBusy::kWait);  // others may write other files there
  write_files(model, files, workspace.staging(), 0, observer);
  if (files.size() > 1) workspace.remove(files.front().name);  // never an old model beside new data
  for (const OutputFile& file : std::views::reverse(files)) workspace.move_in(file.name);
}

}  // namespace onnxsplit
