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

/// A folder of shards as a source. It is merged, and the merging is proven like any other change. What its
/// shards have done already is taken out of `settings`.
Model merged_source(const fs::path& folder, const std::string& variant_name, Settings& settings,
                    const Observer& observer) {
  const Manifest manifest = read_manifest(folder);
  Variant own = matching_variant(folder, manifest, variant_name);
  if (std::exchange(own.settings.length_inputs, false)) settings.length_inputs = false;
  const auto merged = [&] {
    return merge_shards(folder, manifest, own.shards, std::make_shared<WeightStore>(), {});
  };

  const ProveReport merging = prove_shards(merged(), folder, manifest, own, observer);
  if (!merging.ok)
    fail<PlanError>(
        "the shards in {} cannot be taken as one model: {}; give the .onnx file that they were made from",
        folder.string(), merging.fault);
  return merged();
}

Model load_source(const fs::path& source, Variant& variant, const Observer& observer) {
  std::error_code missing;
  return fs::is_directory(source, missing) ? merged_source(source, variant.name, variant.settings, observer)
                                           : load_model(source);
}

ProveReport prove_variant(const fs::path& source, const fs::path& folder, const Manifest& manifest,
                          Variant variant, const Observer& observer) {
  Model model = load_source(source, variant, observer);
  ProveReport report = in_variant(
      variant.name, [&] { return prove_shards(std::move(model), folder, manifest, variant, observer); });
  if (!variant.name.empty())
    report.conditions = {fmt::format("{}:{}", variant.name, fmt::join(report.conditions, ","))};
  return report;
}

ProveReport run_proof(const fs::path& source, const fs::path& other, const Observer& observer) {
  std::error_code missing;
  if (!fs::is_directory(other, missing)) {
    Variant whole;
    return prove_model(load_source(source, whole, observer), other, observer);
  }

  const Manifest manifest = read_manifest(other);
  ProveReport all;
  for (const Variant& variant : variants_of(manifest)) {
    ProveReport report = prove_variant(source, other, manifest, variant, observer);
    if (!report.ok) return report;
    report.conditions.insert(report.conditions.begin(), all.conditions.begin(), all.conditions.end());
    report.compared_bytes += all.compared_bytes;
    all = std::move(report);
  }
  return all;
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
