#include "onnxsplit/split.h"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "base/parallel.h"
#include "genai/pipeline.h"
#include "genai/static_pipeline.h"
#include "manifest/output_folder.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"
#include "report/report.h"
#include "split/planner.h"
#include "verify/hard_links.h"
#include "write/transformers_js.h"
#include "write/workspace.h"

namespace onnxsplit {
namespace {

void require_report_name(const Model& model, const fs::path& path) {
  // So that a slip cannot replace a plan, a manifest or a shard.
  if (path.extension() != ".html" && path.extension() != ".htm")
    fail<UsageError>("the report's name, {}, must end in .html", path.string());
  require_not_source(*model.weights, path);
  const std::string name = path.filename().string();
  require_no_reader(find_other_readers(folder_of(path), {name}), folder_of(path), name);
}

void require_no_folder(const fs::path& source) {
  if (!fs::is_directory(source)) return;
  std::vector<std::string> models;
  for (const fs::path& path : fs::list(source))
    if (path.extension() == ".onnx") models.push_back(path.string());
  if (!models.empty())
    fail<FileError>("{} is a folder; split its models one at a time: {}", source.string(),
                    list_names(models, 16));
}

/// ONNX sets its schemas up on first use, which takes as long as all the rest of a small split.
Model load_with_schemas(const fs::path& source) {
  Model model;
  for_each_in_parallel(2, [&](size_t task) {
    if (task == 0)
      model = load_model(source);
    else
      std::ignore = onnx::OpSchemaRegistry::Schema("Identity");
  });
  return model;
}

Manifest run_pipeline(const fs::path& source, const fs::path& folder, const SplitOptions& options,
                      const Observer& observer) {
  require_no_folder(source);

  // Read the graph; the weights stay on disk.
  Model model = timed(observer, "loading", [&] { return load_with_schemas(source); });
  if (!options.report.empty()) require_report_name(model, options.report);
  Goal goal = goal_for(model, options, observer);
  const std::optional<Assignments>& given = goal.given;
  std::vector<Variant> variants = variants_for(model, options, given);

  if (!options.genai_config.empty() && !variants.front().name.empty()) {
    fit_to_static_pipeline(model, options.genai_config, variants, observer);
    // A plan has said where these go, and a list of devices has none for them.
    if (!given && options.devices.empty())
      goal.options.separate_embeddings = goal.options.separate_head = true;
  }

  const Storage storage = storage_from(variants.front().settings, folder);
  require_possible(storage, model);
  if (storage.mode == Weights::kReference) warn_of_references(model, observer);

  // A manifest lists what was inlined and sliced. To find more might change its cuts.
  const bool repeats_manifest = given && given->settings.weights;
  const Rewrites rewrites{.are_found = !repeats_manifest, .ops = goal.ops ? &*goal.ops : nullptr};
  Drafts drafts(std::move(model), std::move(variants), rewrites, observer);
  auto [plan, result] = plan_shards(drafts, goal, storage, observer);
  if (storage.max_file_size)
    for (const ShardSummary& shard : result.manifest.shards)
      warn_of_many_data_files(shard.file, shard.data_files.size(), observer);

  const ModelAnalysis& analysis = drafts[0].analysis;
  if (!options.genai_config.empty())
    add_genai_pipeline(result, analysis.model, options.genai_config, folder, observer);

  // Only now is anything written.
  if (observer.progress) observer.progress(0, 0);
  std::optional<PendingFile> report;
  if (!options.report.empty()) report.emplace(options.report, draw_report(analysis, plan, result.manifest));
  if (!options.dry_run)
    publish_result(*analysis.model.weights, std::move(result.files), result.manifest, folder, observer);
  if (report) report->commit();
  return std::move(result.manifest);
}

}  // namespace

Manifest split(const std::filesystem::path& model, const std::filesystem::path& folder,
               const SplitOptions& options, const Observer& observer) {
  const JobLimit jobs(options.jobs);
  return with_file_errors([&] { return run_pipeline(model, folder, options, warning_once(observer)); });
}

}  // namespace onnxsplit
