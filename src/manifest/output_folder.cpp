// Which files in a folder are ours to replace. The earlier manifest says so; all others are left alone.
#include "manifest/output_folder.h"

#include <regex>

#include "base/messages.h"
#include "manifest/manifest.h"
#include "write/workspace.h"

namespace onnxsplit {
namespace {

/// Whether we give such a name to a shard or to a data file.
bool is_shard_name(const std::string& name) {
  static const std::regex kPattern(
      R"(split_\d{1,9}(\.[\w-]{1,64})?\.onnx(\.data|_data(_\d{1,9})?)?|shared_\d{1,9}\.onnx(\.data|_data(_\d{1,9})?))");
  return std::regex_match(name, kPattern);
}

/// The files of the result that is in a folder now.
struct EarlierResult {
  FileNames owned;
  FileNames referenced;  ///< a source's data files
};

EarlierResult earlier_result(const fs::path& folder) {
  if (!is_present(folder / kManifestName)) return {};
  Manifest manifest;
  try {
    manifest = read_manifest(folder);
  } catch (const Error&) {
    fail<FileError>(
        "{} is not a manifest that this onnxsplit wrote, so it is left alone; move it away, or choose "
        "another folder with {}",
        (folder / kManifestName).string(), option("output"));
  }

  EarlierResult result{.owned = {manifest.extra_files.begin(), manifest.extra_files.end()}};
  const bool wrote_data = manifest.settings.weights != Weights::kReference;
  for (const Variant& variant : variants_of(manifest)) {
    for (const ShardSummary& shard : variant.shards) {
      if (is_shard_name(shard.file)) result.owned.insert(shard.file);
      for (const std::string& name : shard.data_files)
        (wrote_data && is_shard_name(name) ? result.owned : result.referenced).insert(name);
    }
  }
  return result;
}

void require_replaceable(const fs::path& folder, const std::string& name, const EarlierResult& earlier) {
  const fs::path path = folder / name;
  const bool is_ours =
      earlier.owned.contains(name) || (is_shard_name(name) && !earlier.referenced.contains(name));
  if (is_present(path) && (!is_ours || fs::is_directory(path)))
    fail<FileError>(
        "{} is not from an earlier split, so it is left alone; move it away, or choose another folder with "
        "{}",
        path.string(), option("output"));
}

}  // namespace

void publish_result(const WeightStore& sources, std::vector<OutputFile> files, const Manifest& manifest,
                    const fs::path& folder, const Observer& observer) {
  const Workspace workspace(sources, folder, Workspace::IfBusy::kFail, observer);

  const EarlierResult earlier = earlier_result(folder);
  for (const std::string& name : earlier.owned) require_not_source(sources, folder / name);
  FileNames written;
  for (const OutputFile& file : files) {
    require_not_source(sources, folder / file.name);
    require_replaceable(folder, file.name, earlier);
    written.insert(file.name);
  }

  files.push_back({.name = kManifestName, .contents = FileLayout(to_json(manifest))});
  workspace.replace(earlier.owned, files);

  for (const fs::path& path : fs::list(folder)) {
    const std::string name = path.filename().string();
    if (is_shard_name(name) && !written.contains(name) && !sources.holds(path))
      warn(observer, fmt::format("{} is no part of this result and was left as it is", path.string()));
  }
}

}  // namespace onnxsplit
