#include "onnxsplit/split.h"

#include "api/diagnostics.h"
#include "api/variant_planner.h"
#include "base/parallel.h"
#include "cut/shard_models.h"
#include "genai/pipeline.h"
#include "genai/static_pipeline.h"
#include "manifest/output_folder.h"
#include "plan/open_dims.h"
#include "plan/variant_list.h"
#include "report/report.h"
#include "verify/hard_links.h"
#include "write/shared_weights.h"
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

/// The cuts are final. This settles every byte, and writes none.
Result cut_and_lay_out(const std::vector<PlannedVariant>& variants, const Storage& storage,
                       const Observer& observer) {
  std::vector<PlannedModel> planned;
  std::vector<Model> shards;
  for (const PlannedVariant& variant : variants) {
    const ModelAnalysis& analysis = variant.planner->analysis();
    std::vector<Model> own =
        timed(observer, "cutting", [&] { return ShardCutter(analysis, observer).cut(variant.plan.shards); });
    warn_of_open_dims(analysis, own, variant.name, observer);
    std::ranges::move(own, std::back_inserter(shards));
    planned.push_back({.variant = variant.name,
                       .analysis = analysis,
                       .plan = variant.plan,
                       .settings = variant.planner->settings()});
  }

  Result result = timed(observer, "laying out", [&] { return lay_out_result(planned, shards, storage); });
  warn_of_copies(shards, storage, observer);
  return result;
}

/// A plan keeps the limits in the variant that it was made for. This names a shard of another that does not.
std::optional<std::string> find_excess(const Manifest& manifest, const SplitOptions& options) {
  for (const Variant& variant : manifest.variants) {
    for (size_t index = 0; index < variant.shards.size(); ++index) {
      const ShardSummary& shard = variant.shards[index];
      if (shard.file_bytes > options.max_size.value_or(UINT64_MAX))
        return fmt::format("{} would take {} bytes; raise --max-size", shard.file, shard.file_bytes);
      if (!options.devices.empty() && shard.peak_bytes > options.devices[index].memory_bytes)
        return fmt::format("{} would need {} bytes of memory; give its device more, or add one", shard.file,
                           shard.peak_bytes.value_or(0));
    }
  }
  return std::nullopt;
}

Manifest run_pipeline(const fs::path& source, const fs::path& folder, SplitOptions options,
                      const Observer& observer) {
  // Read the graph; the weights stay on disk.
  Model model = timed(observer, "loading", [&] { return load_model(source); });
  if (!options.report.empty()) require_report_name(model, options.report);
  const std::optional<Assignments> given = given_plan(model, options);
  std::vector<Variant> variants = variants_for(model, options, given);

  if (!options.genai_config.empty() && !variants.front().name.empty()) {
    fit_to_static_pipeline(model, options.genai_config, variants, observer);
    // A plan has said where these go, and a list of devices has none for them.
    if (!given && options.devices.empty()) options.separate_embeddings = options.separate_head = true;
  }

  const Storage storage = storage_from(variants.front().settings, folder);
  require_possible(storage, model);
  if (storage.mode == Weights::kReference) warn_of_references(model, observer);

  // Plan for each variant in turn, until the plan suits them all.
  VariantPlanner planner(std::move(model), variants, options, given, storage, observer);
  std::vector<PlannedVariant> planned;
  Result result;
  for (size_t leader = 0;; ++leader) {
    planned = planner.plan(leader);
    result = cut_and_lay_out(planned, storage, observer);
    const std::optional<std::string> excess = find_excess(result.manifest, options);
    if (!excess) break;
    if (leader + 1 == variants.size())
      fail<PlanError>("the variants cannot share their cuts: with those that suit '{}', {}",
                      variants[leader].name, *excess);
  }
  if (storage.max_file_size)
    for (const ShardSummary& shard : result.manifest.shards)
      warn_of_many_data_files(shard.file, shard.data_files.size(), observer);

  const ModelAnalysis& analysis = planned.front().planner->analysis();
  const Plan& plan = planned.front().plan;
  if (!options.genai_config.empty())
    add_genai_pipeline(result, analysis.model, options.genai_config, folder, observer);

  if (observer.progress) observer.progress(0, 0);
  std::optional<PendingFile> report;
  if (!options.report.empty())
    report.emplace(options.report, draw_report(analysis, plan, result.manifest, options.max_size));
  if (!options.dry_run)
    publish_result(*analysis.model.weights, std::move(result.files), result.manifest, folder, observer);
  if (report) report->commit();
  return std::move(result.manifest);
}

}  // namespace

Manifest split(const fs::path& model, const fs::path& folder, const SplitOptions& options,
               const Observer& observer) {
  const JobLimit jobs(options.jobs);
  return with_file_errors([&] { return run_pipeline(model, folder, options, warning_once(observer)); });
}

}  // namespace onnxsplit
