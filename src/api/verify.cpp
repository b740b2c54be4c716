#include "onnxsplit/verify.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "api/diagnostics.h"
#include "manifest/json.h"
#include "manifest/manifest.h"
#include "rewrite/fix_inputs.h"
#include "verify/chain.h"
#include "verify/feeds.h"
#include "verify/made_up_inputs.h"
#include "verify/single_model.h"

namespace onnxsplit {
namespace {

void require_feeds_kept(const VerifyOptions& options) {
  if (!fs::is_directory(options.save_inputs)) return;
  for (const fs::path& feed : options.inputs)
    if (feed.filename().string().starts_with("split_") &&
        lies_under(fs::canonical(feed), fs::canonical(options.save_inputs)))
      fail<UsageError>("--save-inputs would replace {}; save into another folder", feed.string());
}

Tolerance tolerance_of(const VerifyOptions& options) {
  for (const double number : {options.rtol, options.atol})
    if (number < 0 || !std::isfinite(number))
      fail<UsageError>("{} is no tolerance; give a finite number of 0 or more", number);
  return {.relative = options.rtol, .absolute = options.atol};
}

DimSizes joined_sizes(DimSizes of_shards, const DimSizes& asked) {
  for (const auto& [name, size] : asked)
    if (of_shards.try_emplace(name, size).first->second != size)
      fail<PlanError>("the shards were made for {}={}, not {}; drop that --dim, or split again with it", name,
                      of_shards[name], size);
  return of_shards;
}

/// Wrong shards would match an output that has no values. That is a fault only if no run has any other.
void judge_empty_outputs(std::vector<VerifyRun>& runs, const Observer& observer) {
  const bool has_proof = std::ranges::any_of(runs, [](const VerifyRun& run) {
    return std::ranges::any_of(run.outputs, &OutputComparison::has_values);
  });

  for (VerifyRun& run : runs) {
    std::vector<std::string> names;
    for (const OutputComparison& output : run.outputs)
      if (!output.has_values) names.push_back(output.name);
    if (!run.fault.empty() || (has_proof && names.empty())) continue;

    const std::string text = fmt::format(
        "the whole model's {} {} empty or all NaN, which proves nothing; give other inputs with --inputs",
        list_names(names), names.size() == 1 ? "is" : "are");
    if (has_proof)
      warn(observer, fmt::format("on {}, {}", run.inputs, text));
    else
      run.fault = text;
  }
}

VerifyReport run_verification(const fs::path& source, const fs::path& target, const VerifyOptions& options,
                              const Observer& observer) {
  const Tolerance tolerance = tolerance_of(options);
  Model model = load_model(source);
  const bool is_one_model = fs::is_regular_file(target);
  const Manifest manifest = is_one_model ? as_single_shard(target, model) : read_manifest(target);
  require_feeds_kept(options);
  VerifyReport report{.runtime_version = load_runtime(), .rtol = options.rtol, .atol = options.atol};

  // The model gets the settings that the shards were made with.
  const Arrays fixed = fixed_arrays(model, manifest.settings);
  fix_inputs(model, manifest.settings, observer);
  const DimSizes dims = joined_sizes(manifest.settings.dims, options.dims);
  const Inference shapes = infer_shapes(model, {.dims = dims});

  const auto add_run = [&](const FeedSource& next_feed, const fs::path& saved) {
    const auto with_fixed_inputs = [&] {
      std::optional<Feed> feed = next_feed();
      if (feed) feed->arrays.insert(fixed.begin(), fixed.end());
      return feed;
    };
    const Trial trial{model, manifest, is_one_model ? folder_of(target) : target, tolerance, saved, observer};
    report.runs.push_back(compare_with_chain(trial, with_fixed_inputs));
  };

  if (options.inputs.empty()) {
    MadeUpInputs made_up(model, shapes, dims);
    add_run([&] { return made_up.next(); }, options.save_inputs);
  } else {
    std::vector<Feed> feeds = read_feeds(model, shapes, options.inputs, fixed, observer);
    const bool numbers_folders = feeds.size() > 1 && !options.save_inputs.empty();
    for (size_t index = 0; index < feeds.size(); ++index) {
      std::optional<Feed> only = std::move(feeds[index]);
      add_run([&] { return std::exchange(only, std::nullopt); },
              numbers_folders ? options.save_inputs / std::to_string(index) : options.save_inputs);
    }
  }

  judge_empty_outputs(report.runs, observer);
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
    return Json{{"name", compared.name},
                {"matches", compared.matches},
                {"max_error", compared.max_error},
                {"has_values", compared.has_values}};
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
               {"rtol", report.rtol},
               {"atol", report.atol},
               {"runs", json_array(report.runs, run)}});
}

}  // namespace onnxsplit
