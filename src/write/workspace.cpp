// All is written into a staging folder first. Then a journal names the old files and the new, the old seal
// and then the old files move into that folder, the new ones move out, and the new seal comes last. A run
// that finds a journal and no seal knows that one was killed in between, and clears what the journal names.
#include "write/workspace.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <random>
#include <ranges>
#include <thread>

#include "base/messages.h"
#include "write/copier.h"

namespace onnxsplit {
namespace {

constexpr const char* kStaging = ".onnxsplit-staging";
constexpr const char* kUnlockedMarker = ".onnxsplit-unlocked";
constexpr const char* kJournal = ".journal";
constexpr const char* kPendingPrefix = ".onnxsplit-pending-";
constexpr uint64_t kMaxJournalBytes = uint64_t{64} << 20;

/// Whether a name stays in the folder, by way of no `..` and no link.
bool stays_inside(const fs::path& folder, const fs::path& name) {
  if (!why_not_inside(name).empty() || !name.has_filename()) return false;
  return lies_under(fs::weakly_canonical(folder / name.parent_path()), fs::canonical(folder));
}

/// A pending file is locked for as long as its maker runs.
void clear_abandoned_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : fs::list(folder)) {
    if (!path.filename().string().starts_with(kPendingPrefix) || !fs::is_regular_file(path, ignored))
      continue;
    try {
      if (File(path).lock(false) == File::Lock::kTaken) fs::remove(path, ignored);
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): its maker has just finished
    }
  }
}

/// On Windows, a virus scanner may hold a new file for a moment.
void move_file(const fs::path& from, const fs::path& to, const fs::path& named) {
  using namespace std::chrono_literals;
  std::error_code error;
  for (int tries = 0; tries < 20; ++tries) {
    fs::rename(from, to, error);
    if (!error) return;
    if (!may_be_in_use(error)) break;
    std::this_thread::sleep_for(50ms);
  }
  fail_on_file("replace", named, error);
}

fs::path pending_name_for(const fs::path& path) {
  if (fs::is_directory(path)) fail<FileError>("{} is a folder; give the name of a file", path.string());
  return folder_of(path) / fmt::format("{}{:x}", kPendingPrefix, std::random_device()());
}

}  // namespace

MadeFolder::MadeFolder(const fs::path& folder) {
  for (fs::path missing = folder; !missing.empty() && !is_present(missing); missing = missing.parent_path())
    made_.push_back(missing);

  try {
    fs::create_directories(folder);
  } catch (const fs::filesystem_error& error) {
    fail<FileError>("cannot make the folder {}: {}; choose another with {}", folder.string(),
                    reason_of(error.code()), option("output"));
  }
}

MadeFolder::~MadeFolder() {
  std::error_code not_empty;
  for (const fs::path& folder : made_) fs::remove(folder, not_empty);
}

Workspace::Workspace(const WeightStore& sources, const fs::path& folder, IfBusy if_busy,
                     const Observer& observer)
    : sources_(sources),
      observer_(observer),
      folder_(folder),
      made_(folder),
      lock_(folder, File::Mode::kFolder) {
  claim(if_busy);
}

// The kernel drops a lock with its process, so whoever gets it may clear what an earlier run left. Where the
// file system has no locks, making a folder is the lock, and nobody can tell whether its maker still runs.
// Such a run first makes a marker, so that one on a machine that does have locks leaves its files alone.
void Workspace::claim(IfBusy if_busy) {
  const File::Lock lock = lock_.lock(if_busy == IfBusy::kWait);
  if (lock == File::Lock::kBusy) {
    made_.keep();
    fail<FileError>("another run is writing into {}; wait for it, or choose another folder with {}",
                    folder_.string(), option("output"));
  }

  const fs::path marker = folder_ / kUnlockedMarker;
  const bool is_locked = lock == File::Lock::kTaken;
  has_marker_ = !is_locked && fs::create_directory(marker);
  if (is_locked && is_present(staging()) && !is_present(marker)) {
    clear_leftovers();
    // Windows cannot remove an old file for as long as a runtime has it mapped.
    if (fs::own_type(staging()) == fs::file_type::directory) return;
  }
  if ((is_locked || has_marker_) && fs::create_directory(staging())) return;

  if (has_marker_) fs::remove(marker);
  made_.keep();
  fail<FileError>(
      "another run is writing into {0}, or one was killed there, and with no file locks we cannot tell "
      "which; wait "
      "for it, or else remove {0}/.onnxsplit-*",
      folder_.string());
}

Workspace::~Workspace() {
  try {
    clear_leftovers();
    if (has_marker_) fs::remove(folder_ / kUnlockedMarker);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run tries again
  }
}

void Workspace::replace(const FileNames& old, const std::vector<OutputFile>& files) const {
  FileNames names = names_to_clear(old, files);
  write_files(files, staging(), observer_);
  sources_.require_unchanged();

  // One file needs no more than its rename.
  std::vector<std::string> leaving;
  if (names.size() > 1) {
    names.erase(files.back().name);
    leaving = {files.back().name};
    leaving.insert(leaving.end(), names.begin(), names.end());
    write_file(staging() / ".journal.new", fmt::format("{}", fmt::join(leaving, "\n")));
    move_file(staging() / ".journal.new", staging() / kJournal, staging() / kJournal);
  }
  swap_files(leaving, files);
  for (const std::string& name : leaving) remove_empty_folders_of(name);
}

// Windows keeps a file in place while another program has it open. All that moved before it then goes back.
void Workspace::swap_files(const std::vector<std::string>& leaving,
                           const std::vector<OutputFile>& coming) const {
  std::vector<std::pair<fs::path, fs::path>> moved;
  const auto move = [&](const fs::path& from, const fs::path& to, const std::string& name) {
    move_file(from, to, folder_ / name);
    moved.emplace_back(from, to);
  };

  try {
    const unsigned run = std::random_device()();  // an earlier run's may be here still
    for (const std::string& name : leaving)
      if (may_remove(name) && is_present(folder_ / name))
        move(folder_ / name, staging() / fmt::format(".old-{:x}-{}", run, moved.size()), name);
    for (const OutputFile& file : coming) {
      fs::create_directories(folder_of(folder_ / file.name));
      move(staging() / file.name, folder_ / file.name, file.name);
    }
  } catch (const std::exception&) {
    for (const auto& [from, to] : std::views::reverse(moved)) move_file(to, from, from);
    throw;
  }
}

fs::path Workspace::staging() const { return folder_ / kStaging; }

FileNames Workspace::names_to_clear(const FileNames& old, const std::vector<OutputFile>& files) const {
  FileNames names = old;
  for (const OutputFile& file : files) {
    if (!stays_inside(folder_, file.name))
      fail<FileError>("{} leads out of its folder; remove the link, or write elsewhere with {}",
                      (folder_ / file.name).string(), option("output"));
    names.insert(file.name);
  }

  const ReadersByName readers = find_other_readers(folder_, names);
  for (const OutputFile& file : files) require_no_reader(readers, folder_, file.name);
  for (const auto& [name, reader] : readers) {
    explain(observer_,
            fmt::format("{} stays, since {} reads it", (folder_ / name).string(), reader.string()));
    names.erase(name);
  }
  return names;
}

bool Workspace::may_remove(const std::string& name) const {
  const fs::path path = folder_ / name;
  return stays_inside(folder_, name) && fs::own_type(path) != fs::file_type::directory &&
         !sources_.holds(path);
}

void Workspace::remove_empty_folders_of(const std::string& name) const {
  if (!stays_inside(folder_, name)) return;
  std::error_code not_empty;
  for (fs::path parent = fs::path(name).parent_path(); !parent.empty(); parent = parent.parent_path())
    if (fs::own_type(folder_ / parent) == fs::file_type::directory) fs::remove(folder_ / parent, not_empty);
}

void Workspace::clear_leftovers() const {
  if (is_present(staging() / kJournal)) {
    const std::vector<std::string> names =
        absl::StrSplit(read_file(staging() / kJournal, kMaxJournalBytes), '\n');
    if (!is_present(folder_ / names.front())) {
      // A model may have come since the kill.
      const ReadersByName readers = find_other_readers(folder_, {names.begin(), names.end()});
      for (const std::string& name : names) {
        if (readers.contains(name) || !may_remove(name)) continue;
        fs::remove(folder_ / name);
        remove_empty_folders_of(name);
      }
    }
  }
  fs::remove_all(staging());
}

PendingFile::PendingFile(fs::path path, std::string_view contents)
    : path_(std::move(path)),
      made_(folder_of(path_)),
      temporary_(pending_name_for(path_)),
      lock_(temporary_, File::Mode::kCreate) {
  std::ignore = lock_.lock(true);
  try {
    write_file(temporary_, contents);
  } catch (const FileError&) {
    std::error_code missing;
    fs::remove(temporary_, missing);
    throw;
  }
}

PendingFile::~PendingFile() {
  std::error_code committed;
  fs::remove(temporary_, committed);
}

void PendingFile::commit() const {
  move_file(temporary_, path_, path_);
  clear_abandoned_files(folder_of(path_));
}

bool is_present(const fs::path& path) { return fs::own_type(path) != fs::file_type::not_found; }

void require_not_source(const WeightStore& sources, const fs::path& path) {
  if (sources.holds(path))
    fail<FileError>("{} is a file of the source model, which is never changed; write elsewhere",
                    path.string());
}

}  // namespace onnxsplit
