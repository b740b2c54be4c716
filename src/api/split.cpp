#include "onnxsplit/split.h"

#include "api/diagnostics.h"
#include "cut/shard_models.h"
#include "manifest/genai.h"
#include "manifest/output_folder.h"
#include "manifest/report.h"
#include "rewrite/divide.h"
#include "rewrite/fix_inputs.h"
#include "verify/hard_links.h"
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
  const Settings settings = settings_for(options, given);
  fix_inputs(model, settings, observer);
  divide_weights(model, settings, observer);

  // Learn the shapes, the layers and the order in which all runs.
  const ModelAnalysis analysis = timed(observer, "finding shapes and layers",
                                       [&] { return analyze_model(model, settings.blocks, settings.dims); });
  report_analysis(analysis, observer);

  const Storage storage{.mode = settings.weights.value_or(Weights::kAuto), .folder = folder};
  require_possible(storage, model);
  if (storage.mode == Weights::kReference) warn_of_hard_links(model, observer);
  const ShardCutter cutter(analysis);
  const auto size_of = [&](const Shard& shard, size_t index) {
    return lay_out_model(cutter.cut(shard, index), shard_file_name(index), storage).file_bytes;
  };
  const Plan plan =
      timed(observer, "planning", [&] { return plan_split(analysis, options, given, size_of, observer); });

  // The cuts are final. Settle every byte, and only then write.
  const std::vector<Model> shards = timed(observer, "cutting", [&] { return cutter.cut(plan.shards); });
  Result result = timed(observer, "laying out",
                        [&] { return lay_out_result(analysis, plan, shards, settings, storage); });
  if (!options.genai_config.empty()) add_genai_pipeline(result, options.genai_config, folder, observer);

  if (observer.progress) observer.progress(0, 0);
  std::optional<PendingFile> report;
  if (!options.report.empty())
    report.emplace(options.report, draw_report(analysis, plan, result.manifest, options.max_size));
  if (!options.dry_run)
    publish_result(*model.weights, std::move(result.files), result.manifest, folder, options.jobs, observer);
  if (report) report->commit();
  return std::move(result.manifest);
}

}  // namespace

Manifest split(const fs::path& model, const fs::path& folder, const SplitOptions& options,
               const Observer& observer) {
  return with_file_errors([&] { return run_pipeline(model, folder, options, observer); });
}

}  // namespace onnxsplit
