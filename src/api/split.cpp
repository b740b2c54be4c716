#include "onnxsplit/split.h"

#include "analysis/closed_body.h"
#include "api/diagnostics.h"
#include "api/planner.h"
#include "cut/shard_models.h"
#include "manifest/genai.h"
#include "manifest/output_folder.h"
#include "manifest/report.h"
#include "rewrite/fix_inputs.h"
#include "rewrite/slice_weights.h"
#include "verify/hard_links.h"
#include "write/shared_weights.h"
#include "write/workspace.h"

namespace onnxsplit {
namespace {

void require_report_name(const Model& model, const fs::path& path) {
  // So that a slip cannot replace a plan, a manifest or a shard.
  if (path.extension() != ".html" && path.extension() != ".htm")
    fail<UsageError>("the report's name, {}, must end in .html", path.string());
  require_not_source(*model.weights, path);
}

Manifest run_pipeline(const fs::path& source, const fs::path& folder, const SplitOptions& options,
                      const Observer& observer) {
  // Read the graph; the weights stay on disk.
  Model model = timed(observer, "loading", [&] { return load_model(source); });
  if (!options.report.empty()) require_report_name(model, options.report);
  const std::optional<Assignments> given = given_plan(model, options);
  Settings settings = settings_for(options, given);
  fix_inputs(model, settings, observer);

  const Storage storage = storage_from(settings, folder);
  require_possible(storage, model);
  if (storage.mode == Weights::kReference) warn_of_references(model, observer);

  // A manifest lists the weights that it had sliced, and says if it had inlined. More might change its cuts.
  const bool repeats_manifest = given && given->settings.weights;
  if (!repeats_manifest) {
    open_body(model, settings, observer);
    settings.divided.merge(find_stacked_weights(model));
  }

  // Learn the shapes, the layers and the order in which all runs. Then choose the cuts, and divide the
  // weights that no shard could hold.
  Planner planner(std::move(model), std::move(settings), storage, observer);
  const Plan plan = timed(observer, "planning", [&] { return planner.plan(options, given); });
  const ModelAnalysis& analysis = planner.analysis();

  // The cuts are final. Settle every byte, and only then write.
  const std::vector<Model> shards =
      timed(observer, "cutting", [&] { return ShardCutter(analysis, observer).cut(plan.shards); });
  Result result = timed(observer, "laying out",
                        [&] { return lay_out_result(analysis, plan, shards, planner.settings(), storage); });
  warn_of_copies(shards, storage, observer);
  if (!options.genai_config.empty()) add_genai_pipeline(result, options.genai_config, folder, observer);

  if (observer.progress) observer.progress(0, 0);
  std::optional<PendingFile> report;
  if (!options.report.empty())
    report.emplace(options.report, draw_report(analysis, plan, result.manifest, options.max_size));
  if (!options.dry_run)
    publish_result(*analysis.model.weights, std::move(result.files), result.manifest, folder, options.jobs,
                   observer);
  if (report) report->commit();
  return std::move(result.manifest);
}

}  // namespace

Manifest split(const fs::path& model, const fs::path& folder, const SplitOptions& options,
               const Observer& observer) {
  return with_file_errors([&] { return run_pipeline(model, folder, options, observer); });
}

}  // namespace onnxsplit
