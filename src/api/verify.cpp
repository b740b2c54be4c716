#include "onnxsplit/verify.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "manifest/json.h"
#include "manifest/manifest.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"
#include "verify/chain.h"
#include "verify/made_up_inputs.h"
#include "verify/single_model.h"
#include "verify/subject.h"

namespace onnxsplit {
namespace {

void require_feeds_kept(const VerifyOptions& options) {
  if (!fs::is_directory(options.save_inputs)) return;
  for (const fs::path feed : options.inputs)
    if (feed.filename().string().starts_with("split_") &&
        lies_under(fs::canonical(feed), fs::canonical(options.save_inputs)))
      fail<UsageError>("{} would replace {}; save into another folder", option("save-inputs"), feed.string());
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

std::vector<VerifyRun> run_subject(Subject& subject, const fs::path& folder, Tolerance tolerance,
                                   const fs::path& save_inputs, const Observer& observer) {
  std::vector<VerifyRun> runs;
  const auto add_run = [&](const FeedSource& next_feed, const fs::path& saved) {
    const auto completed = [&] {
      std::optional<Feed> feed = next_feed();
      if (feed) subject.complete(*feed);
      return feed;
    };
    const Trial trial{subject.model, subject.variant.shards, folder, tolerance, saved,
                      observer,      subject.is_model_edited};
    runs.push_back(compare_with_chain(trial, completed));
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

  judge_empty_outputs(runs, observer);
  return runs;
}

VerifyReport run_verification(const fs::path& source, const fs::path& target, const VerifyOptions& options,
                              const Observer& observer) {
  const Tolerance tolerance = tolerance_of(options);
  Model model = load_model(source);
  const bool is_one_model = fs::is_regular_file(target);
  const Manifest manifest = is_one_model ? as_single_shard(target, model) : read_manifest(target);
  require_feeds_kept(options);
  VerifyReport report{.runtime_version = load_runtime(), .rtol = options.rtol, .atol = options.atol};

  std::vector<Subject> subjects;
  for (const Variant& variant : variants_of(manifest)) {
    in_variant(variant.name, [&] {
      subjects.emplace_back(subjects.empty() ? std::exchange(model, {}) : load_model(source), variant,
                            options.dims, observer);
    });
  }
  hand_out_feeds(subjects, {options.inputs.begin(), options.inputs.end()}, observer);

  const fs::path folder = is_one_model ? folder_of(target) : target;
  for (Subject& subject : subjects)
    std::ranges::move(run_subject(subject, folder, tolerance, options.save_inputs, observer),
                      std::back_inserter(report.runs));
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
  const auto run = [&](const VerifyRun& done) {
    Json json = {{"inputs", done.inputs},
                 {"fault", done.fault.empty() ? Json() : Json(done.fault)},
                 {"first_wrong_shard", json_or_null(done.first_wrong_shard)},
                 {"outputs", json_array(done.outputs, output)}};
    if (!done.variant.empty()) json["variant"] = done.variant;
    return json;
  };
  return dump({{"ok", report.ok},
               {"onnxruntime", report.runtime_version},
               {"tolerance", report.tolerance},
               {"rtol", report.rtol},
               {"atol", report.atol},
               {"runs", json_array(report.runs, run)}});
}

}  // namespace onnxsplit
