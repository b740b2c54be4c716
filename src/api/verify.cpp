#include "onnxsplit/verify.h"

#include "api/diagnostics.h"
#include "manifest/json.h"
#include "manifest/manifest.h"
#include "rewrite/fix_inputs.h"
#include "verify/chain.h"
#include "verify/feeds.h"
#include "verify/made_up_inputs.h"

namespace onnxsplit {
namespace {

void require_feeds_kept(const VerifyOptions& options) {
  if (!fs::is_directory(options.save_inputs)) return;
  for (const fs::path& feed : options.inputs)
    if (feed.filename().string().starts_with("split_") &&
        lies_under(fs::canonical(feed), fs::canonical(options.save_inputs)))
      fail<UsageError>("--save-inputs would replace {}; save into another folder", feed.string());
}

VerifyReport run_verification(const fs::path& source, const fs::path& folder, const VerifyOptions& options,
                              const Observer& observer) {
  Model model = load_model(source);
  const Manifest manifest = read_manifest(folder);
  require_feeds_kept(options);
  VerifyReport report{.runtime_version = load_runtime()};

  const Arrays fixed = fixed_arrays(model, manifest.settings);
  fix_inputs(model, manifest.settings, observer);
  DimSizes dims = manifest.settings.dims;
  for (const auto& [name, size] : options.dims)
    if (dims.try_emplace(name, size).first->second != size)
      fail<PlanError>("the shards were made for {}={}, not {}; drop that --dim, or split again with it", name,
                      dims[name], size);
  const Inference shapes = infer_shapes(model, {.dims = dims});
  std::vector<Feed> feeds = options.inputs.empty()
                                ? std::vector{make_up_inputs(model, shapes)}
                                : read_feeds(model, shapes, options.inputs, fixed, observer);

  const std::set<std::string> rounded = rounded_values(model, manifest);
  report.tolerance = rounded.empty() ? 0 : kRoundingTolerance;
  for (size_t index = 0; index < feeds.size(); ++index) {
    feeds[index].arrays.insert(fixed.begin(), fixed.end());
    const fs::path saved = feeds.size() == 1 || options.save_inputs.empty()
                               ? options.save_inputs
                               : options.save_inputs / std::to_string(index);
    report.runs.push_back(compare_with_chain({model, manifest, folder, rounded, saved}, feeds[index]));
  }
  report.ok = std::ranges::all_of(report.runs, [](const VerifyRun& run) { return run.fault.empty(); });
  return report;
}

}  // namespace

VerifyReport verify(const fs::path& model, const fs::path& folder, const VerifyOptions& options,
                    const Observer& observer) {
  return with_file_errors([&] { return run_verification(model, folder, options, observer); });
}

std::string to_json(const VerifyReport& report) {
  const auto output = [](const OutputComparison& compared) {
    return Json{{"name", compared.name}, {"matches", compared.matches}, {"max_error", compared.max_error}};
  };
  const auto run = [&](const VerifyRun& done) {
    return Json{{"inputs", done.inputs},
                {"fault", done.fault.empty() ? Json() : Json(done.fault)},
                {"first_wrong_shard", json_or_null(done.first_wrong_shard)},
                {"outputs", json_array(done.outputs, output)}};
  };
  return dump({{"ok", report.ok},
               {"onnxruntime", report.runtime_version},
               {"tolerance", report.tolerance},
               {"runs", json_array(report.runs, run)}});
}

}  // namespace onnxsplit
