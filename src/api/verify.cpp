#include "onnxsplit/verify.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/closed_body.h"
#include "manifest/json.h"
#include "manifest/manifest.h"
#include "manifest/merge_shards.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"
#include "verify/chain.h"
#include "verify/layer_trial.h"
#include "verify/made_up_inputs.h"
#include "verify/single_model.h"
#include "verify/subject.h"

namespace onnxsplit {
namespace {

/// A folder stands for its .npz files.
std::vector<fs::path> feed_files(const VerifyOptions& options) {
  std::vector<fs::path> files;
  for (const fs::path path : options.inputs) {
    const size_t before = files.size();
    if (fs::is_directory(path))
      std::ranges::copy_if(fs::list(path), std::back_inserter(files), [](const fs::path& file) {
        // macOS leaves a "._" file beside each that it copies.
        return absl::EqualsIgnoreCase(file.extension().string(), ".npz") &&
               !file.filename().string().starts_with('.');
      });
    else
      files.push_back(path);
    if (files.size() == before)
      fail<FileError>("{} holds no .npz file; save the inputs of each run there with numpy.savez",
                      path.string());
  }
  return files;
}

void require_feeds_kept(const std::vector<fs::path>& files, const fs::path& save_inputs) {
  if (!fs::is_directory(save_inputs)) return;
  for (const fs::path& feed : files) {
    const std::string name = feed.filename().string();
    if ((name.starts_with("split_") || name == "worst_layer.npz") &&
        lies_under(fs::canonical(feed), fs::canonical(save_inputs)))
      fail<UsageError>("{} would replace {}; save into another folder", option("save-inputs"), feed.string());
  }
}

Tolerance tolerance_of(const VerifyOptions& options) {
  for (const double number : {options.rtol, options.atol})
    if (number < 0 || !std::isfinite(number))
      fail<UsageError>("{} is no tolerance; give a finite number of 0 or more", number);
  return {.relative = options.rtol, .absolute = options.atol};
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
        "the whole model's {} {} empty or all NaN, which proves nothing; give other inputs with {}",
        list_names(names), names.size() == 1 ? "is" : "are", option("inputs"));
    if (has_proof)
      warn(observer, fmt::format("on {}, {}", run.inputs, text));
    else
      run.fault = text;
  }
}

Model merged_for_running(const fs::path& folder, const Manifest& manifest, const Variant& variant) {
  Model merged = merge_shards(folder, manifest, variant.shards, std::make_shared<WeightStore>(), {});
  merged.source = folder / variant.shards.front().file;  // a runtime seeks data files beside it
  return merged;
}

/// With `by_layer`, the comparison is layer by layer.
std::vector<VerifyRun> run_subject(Subject& subject, Trial trial, const std::optional<LayerTrial>& by_layer,
                                   LayerFindings& findings) {
  std::vector<VerifyRun> runs;
  const fs::path save_inputs = trial.save_inputs;
  const auto add_run = [&](const FeedSource& next_feed, const fs::path& saved) {
    const auto completed = [&] {
      std::optional<Feed> feed = next_feed();
      if (feed) subject.complete(*feed);
      return feed;
    };
    trial.save_inputs = saved;
    runs.push_back(by_layer ? by_layer->run(completed, findings) : compare_with_chain(trial, completed));
    runs.back().variant = subject.variant.name;
  };

  if (subject.feeds.empty()) {
    MadeUpInputs made_up(subject.model, subject.shapes, subject.dims);
    add_run([&] { return made_up.next(); }, save_inputs);
  }
  const bool numbers_folders = subject.feeds.size() > 1 && !save_inputs.empty();
  for (size_t index = 0; index < subject.feeds.size(); ++index) {
    std::optional<Feed> only = std::move(subject.feeds[index]);
    add_run([&] { return std::exchange(only, std::nullopt); },
            numbers_folders ? save_inputs / std::to_string(index) : save_inputs);
  }

  judge_empty_outputs(runs, trial.observer);
  return runs;
}

VerifyReport run_verification(const fs::path& source, const fs::path& other, const VerifyOptions& options,
                              const Observer& observer) {
  const Tolerance tolerance = tolerance_of(options);
  const std::optional<Provider> provider =
      options.provider ? std::optional(parse_provider(*options.provider)) : std::nullopt;
  if (other.empty() && !provider)
    fail<UsageError>("name what to compare the model with: a folder of shards, another .onnx file, or {}",
                     option("provider", "NAME"));

  Model model = load_model(source);
  const fs::path target = other.empty() ? source : other;
  const bool is_one_model = fs::is_regular_file(target);
  Manifest manifest = is_one_model ? as_single_shard(target, model) : read_manifest(target);
  if (is_one_model && options.layers) manifest.settings.inline_functions = has_body_in_functions(model);
  const std::vector<fs::path> files = feed_files(options);
  require_feeds_kept(files, options.save_inputs);
  VerifyReport report{.runtime_version = load_runtime(), .rtol = options.rtol, .atol = options.atol};
  if (provider) {
    require_provider(*provider);
    report.provider = provider->name;
  }

  std::vector<Subject> subjects;
  for (const Variant& variant : variants_of(manifest)) {
    in_variant(variant.name, [&] {
      subjects.emplace_back(subjects.empty() ? std::exchange(model, {}) : load_model(source), variant,
                            options.dims, observer);
    });
  }
  hand_out_feeds(subjects, files, observer);

  const auto makes_up_inputs = [](const Subject& subject) { return subject.feeds.empty(); };
  if (!options.dims.empty() && !options.layers && std::ranges::none_of(subjects, makes_up_inputs))
    warn_of_no_effect(observer, "dim",
                      fmt::format("it sizes made-up inputs, and {} gives real ones", option("inputs")));

  LayerFindings findings;
  for (Subject& subject : subjects) {
    const Trial trial{.model = subject.model,
                      .shards = subject.variant.shards,
                      .folder = is_one_model ? folder_of(target) : target,
                      .tolerance = tolerance,
                      .save_inputs = options.save_inputs,
                      .observer = observer,
                      .is_model_edited = subject.is_model_edited,
                      .provider = provider};
    std::optional<LayerTrial> by_layer;
    if (options.layers)
      by_layer.emplace(
          trial, is_one_model ? load_model(target) : merged_for_running(target, manifest, subject.variant),
          subject.variant.settings, subject.dims);
    std::ranges::move(run_subject(subject, trial, by_layer, findings), std::back_inserter(report.runs));
  }
  findings.report(options.save_inputs, report);
  if (options.layers && report.worst_layer.empty() && !options.save_inputs.empty())
    warn_of_no_effect(observer, "save-inputs", "no layer differs");
  report.ok = std::ranges::all_of(report.runs, [](const VerifyRun& run) { return run.fault.empty(); });
  return report;
}

}  // namespace

VerifyReport verify(const std::filesystem::path& model, const std::filesystem::path& folder,
                    const VerifyOptions& options, const Observer& observer) {
  return with_file_errors([&] { return run_verification(model, folder, options, warning_once(observer)); });
}

std::string to_json(const VerifyReport& report) {
  const auto output = [](const OutputComparison& compared) {
    return Json{{"name", compared.name},
                {"matches", compared.matches},
                {"max_error", compared.max_error},
                {"has_values", compared.has_values}};
  };
  const auto shard = [&](const ShardRun& done) {
    Json json = {{"file", done.file}, {"seconds", done.seconds}};
    if (!report.provider.empty()) json.update({{"on_provider", done.on_provider}, {"on_cpu", done.on_cpu}});
    return json;
  };
  const auto layer = [&](const LayerComparison& compared) {
    Json json = {{"name", compared.name},
                 {"snr_db", compared.snr_db},
                 {"own_snr_db", compared.own_snr_db},
                 {"max_error", compared.max_error}};
    if (!report.provider.empty()) json["on_cpu"] = compared.on_cpu;
    return json;
  };
  const auto run = [&](const VerifyRun& done) {
    Json json = {{"inputs", done.inputs},
                 {"fault", text_or_null(done.fault)},
                 {"first_wrong_shard", json_or_null(done.first_wrong_shard)},
                 {"outputs", json_array(done.outputs, output)},
                 {"shards", json_array(done.shards, shard)}};
    if (!done.variant.empty()) json["variant"] = done.variant;
    return json;
  };
  Json json = {{"ok", report.ok},
               {"onnxruntime", report.runtime_version},
               {"tolerance", report.tolerance},
               {"rtol", report.rtol},
               {"atol", report.atol},
               {"runs", json_array(report.runs, run)}};
  if (!report.provider.empty()) json["provider"] = report.provider;
  if (!report.layers.empty())
    json.update({{"layers", json_array(report.layers, layer)},
                 {"worst_layer", text_or_null(report.worst_layer)},
                 {"extract_command", text_or_null(report.extract_command)}});
  return dump(json);
}

}  // namespace onnxsplit
