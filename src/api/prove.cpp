#include "onnxsplit/prove.h"

#include <system_error>

#include "manifest/json.h"
#include "manifest/manifest.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"
#include "prove/proof.h"

namespace onnxsplit {
namespace {

ProveReport prove_variant(const fs::path& source, const fs::path& folder, const Manifest& manifest,
                          const Variant& variant, const Observer& observer) {
  ProveReport report =
      in_variant(variant.name, [&] { return prove_shards(source, folder, manifest, variant, observer); });
  if (!variant.name.empty())
    report.conditions = {fmt::format("{}:{}", variant.name, fmt::join(report.conditions, ","))};
  return report;
}

ProveReport run_proof(const fs::path& source, const fs::path& other, const Observer& observer) {
  std::error_code missing;
  if (!fs::is_directory(other, missing)) return prove_model(source, other, observer);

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
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return dump({{"ok", report.ok},
               {"verdict", verdict_name(report.verdict)},
               {"fault", or_null(report.fault)},
               {"file", or_null(report.file)},
               {"node", or_null(report.node)},
               {"weight", or_null(report.weight)},
               {"conditions", report.conditions},
               {"outputs", report.outputs},
               {"compared_bytes", report.compared_bytes}});
}

}  // namespace onnxsplit
