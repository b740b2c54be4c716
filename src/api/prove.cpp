#include "onnxsplit/prove.h"

#include <system_error>
#include <utility>

#include "manifest/json.h"
#include "manifest/manifest.h"
#include "manifest/merge_shards.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"
#include "prove/proof.h"

namespace onnxsplit {
namespace {

bool is_folder(const fs::path& path) {
  std::error_code missing;
  return fs::is_directory(path, missing);
}

/// The variant of a source folder that `name` is held against.
Variant matching_variant(const fs::path& folder, const Manifest& manifest, const std::string& name) {
  std::vector<std::string> names;
  for (const Variant& variant : variants_of(manifest)) {
    if (variant.name == name || manifest.variants.size() <= 1) return variant;
    names.push_back(variant.name);
  }
  fail<PlanError>("{} has the variants {}; compare it with a folder that has those too", folder.string(),
                  list_names(names));
}

/// A folder of shards stands as the source once it is merged, and that merging is proven like any other
/// change.
ProveReport prove_against_folder(const fs::path& source, const fs::path& folder, const Manifest& manifest,
                                 Variant variant, const Observer& observer) {
  const Manifest of_source = read_manifest(source);
  Variant own = matching_variant(source, of_source, variant.name);
  if (std::exchange(own.settings.length_inputs, false))
    variant.settings.length_inputs = false;  // that is done
  const auto merged = [&] {
    return merge_shards(source, of_source, own.shards, std::make_shared<WeightStore>(), {});
  };

  const ProveReport merging = prove_shards(merged(), source, of_source, own, observer);
  if (!merging.ok)
    fail<PlanError>(
        "the shards in {} cannot be taken as one model: {}; give the .onnx file that they were made from",
        source.string(), merging.fault);

  // What the source's shards have fixed narrows the proof too.
  ProveReport report = prove_shards(merged(), folder, manifest, variant, observer);
  std::vector<std::string> conditions = merging.conditions;
  for (const auto& [name, value] : own.settings.fixed_inputs)
    conditions.push_back(fmt::format("{}={}", name, value));
  for (const std::string& condition : conditions)
    if (std::ranges::count(report.conditions, condition) == 0) report.conditions.push_back(condition);
  return report;
}

ProveReport prove_variant(const fs::path& source, const fs::path& folder, const Manifest& manifest,
                          const Variant& variant, const Observer& observer) {
  ProveReport report = in_variant(variant.name, [&] {
    return is_folder(source) ? prove_against_folder(source, folder, manifest, variant, observer)
                             : prove_shards(load_model(source), folder, manifest, variant, observer);
  });
  if (!variant.name.empty())
    report.conditions = {fmt::format("{}:{}", variant.name, fmt::join(report.conditions, ","))};
  return report;
}

ProveReport prove_folder(const fs::path& source, const fs::path& folder, const Observer& observer) {
  const Manifest manifest = read_manifest(folder);
  ProveReport all;
  for (const Variant& variant : variants_of(manifest)) {
    ProveReport report = prove_variant(source, folder, manifest, variant, observer);
    if (!report.ok) return report;
    report.conditions.insert(report.conditions.begin(), all.conditions.begin(), all.conditions.end());
    report.compared_bytes += all.compared_bytes;
    all = std::move(report);
  }
  return all;
}

/// The rules explain what a split does to its source, and not the way back. So a file stands as the source of
/// a folder, and two folders are tried both ways.
ProveReport run_proof(const fs::path& first, const fs::path& second, const Observer& observer) {
  const auto in_reverse = [&] {
    ProveReport report = prove_folder(second, first, observer);
    report.conditions.push_back(
        fmt::format("{} as the source", second.string()));  // it may accept fewer inputs
    return report;
  };
  if (!is_folder(second))
    return is_folder(first) ? in_reverse() : prove_model(load_model(first), second, observer);

  ProveReport report = prove_folder(first, second, observer);
  if (report.ok || !is_folder(first) ||
      read_manifest(first).variants.size() != read_manifest(second).variants.size())
    return report;
  ProveReport reverse = in_reverse();
  return reverse.ok ? reverse : report;
}

const char* verdict_name(Verdict verdict) {
  if (verdict == Verdict::kProven) return "proven";
  return verdict == Verdict::kDifferent ? "different" : "undecided";
}

}  // namespace

ProveReport prove(const std::filesystem::path& model, const std::filesystem::path& other,
                  const Observer& observer) {
  return with_file_errors([&] { return run_proof(model, other, observer); });
}

std::string to_json(const ProveReport& report) {
  const auto difference = [](const ModelDifference& found) {
    return Json{{"layer", text_or_null(found.layer)},
                {"file", text_or_null(found.file)},
                {"node", text_or_null(found.node)},
                {"weight", text_or_null(found.weight)},
                {"fault", found.fault}};
  };
  return dump({{"ok", report.ok},
               {"verdict", verdict_name(report.verdict)},
               {"fault", text_or_null(report.fault)},
               {"file", text_or_null(report.file)},
               {"node", text_or_null(report.node)},
               {"weight", text_or_null(report.weight)},
               {"conditions", report.conditions},
               {"outputs", report.outputs},
               {"compared_bytes", report.compared_bytes},
               {"differences", json_array(report.differences, difference)}});
}

}  // namespace onnxsplit
