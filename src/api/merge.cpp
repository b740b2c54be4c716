#include "onnxsplit/merge.h"

#include <algorithm>
#include <set>

#include "api/write_model.h"
#include "cut/merge.h"
#include "cut/merge_joins.h"
#include "manifest/manifest.h"
#include "manifest/merge_shards.h"
#include "manifest/result_files.h"
#include "prepare/diagnostics.h"
#include "rewrite/editor.h"
#include "rewrite/fold_for_loading.h"
#include "rewrite/open_sizes.h"

namespace onnxsplit {
namespace {

Model merge_folder(const fs::path& folder, const std::shared_ptr<WeightStore>& weights,
                   const Observer& observer) {
  const Manifest manifest = read_manifest(folder);
  protect_result(folder, manifest, *weights);
  if (manifest.variants.size() > 1)
    warn(observer, fmt::format("{} has {}, and the first, '{}', is merged; for another, list its files",
                               folder.string(), count_of(manifest.variants.size(), "variant"),
                               manifest.variants.front().name));
  return merge_shards(folder, manifest, manifest.shards, weights, observer);
}

/// A join can show a runtime more sizes than it saw in either model.
void keep_loadable(Model& merged, bool is_one_source, const Observer& observer) {
  if (!infer_shapes(merged).invalid_nodes.empty() || !sizes_stop_loading(merged)) return;
  warn_of_open_sizes(open_sizes_to_load(merged), observer);
  if (is_one_source || !sizes_stop_loading(merged)) return;

  // The sizes are computed, so no declaration hides them.
  fold_for_loading(merged, Folding::kIfs, UnusedInputs::kKeep);
  if (sizes_stop_loading(merged, Runtime::kAllowsFalseInnerSizes))
    warn(observer, "a runtime's own inference may refuse the merged model; try to load it before you use it");
}

WrittenModel run_merge(const std::vector<fs::path>& sources, const fs::path& output,
                       const MergeOptions& options, const Observer& observer) {
  if (sources.empty()) fail<UsageError>("name a folder of shards, or models in running order");
  require_file_name(output);

  const auto weights = std::make_shared<WeightStore>();
  std::vector<MergePart> parts;
  std::set<fs::path> protected_folders;
  for (const fs::path& source : sources) {
    parts.push_back({.model = fs::is_directory(source) ? merge_folder(source, weights, observer)
                                                       : load_model(source, weights)});
    const bool may_be_unprotected =
        !fs::is_directory(source) && !protected_folders.contains(folder_of(source));
    if (may_be_unprotected && protect_result_of(parts.back().model))
      protected_folders.insert(folder_of(source));
    if (!parts.back().model.proto->training_info().empty())
      warn(observer, fmt::format("the training_info of {} is about that model alone, and is left out",
                                 source.string()));
  }

  connect_parts(parts, options.connections);
  if (options.connections.empty()) recognize_shards(parts);

  const bool is_merged = sources.size() == 1 && fs::is_directory(sources.front());
  Model merged = is_merged ? std::move(parts.front().model) : merge_models(std::move(parts), observer);
  keep_loadable(merged, is_merged, observer);
  return write_model(merged, output, {.weights = options.weights}, observer);
}

}  // namespace

WrittenModel merge(const std::vector<std::filesystem::path>& sources, const std::filesystem::path& output,
                   const MergeOptions& options, const Observer& observer) {
  return with_file_errors(
      [&] { return run_merge({sources.begin(), sources.end()}, output, options, observer); });
}

}  // namespace onnxsplit
