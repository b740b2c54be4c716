#include "manifest/result_files.h"

#include <algorithm>
#include <set>

#include "manifest/manifest.h"

namespace onnxsplit {
namespace {

std::set<std::string> files_of_result(const Manifest& manifest) {
  std::set<std::string> names(manifest.extra_files.begin(), manifest.extra_files.end());
  names.insert(kManifestName);
  for (const Variant& variant : variants_of(manifest)) {
    for (const ShardSummary& shard : variant.shards) {
      names.insert(shard.file);
      names.insert(shard.data_files.begin(), shard.data_files.end());
    }
  }
  return names;
}

}  // namespace

void protect_result(const fs::path& folder, const Manifest& manifest, WeightStore& weights) {
  for (const std::string& name : files_of_result(manifest))
    if (fs::is_regular_file(folder / name)) weights.add_file(folder / name, true);
}

bool protect_result_of(const Model& model) {
  const fs::path folder = folder_of(model.path());
  Manifest manifest;
  try {
    manifest = read_manifest(folder);
  } catch (const Error&) {
    return false;
  }
  const auto is_the_model = [&](const std::string& name) { return same_file(folder / name, model.path()); };
  if (std::ranges::none_of(files_of_result(manifest), is_the_model)) return false;

  protect_result(folder, manifest, *model.weights);
  return true;
}

}  // namespace onnxsplit
