#include "onnxsplit/prove.h"

#include <system_error>
#include <vector>

#include "api/diagnostics.h"
#include "manifest/json.h"
#include "manifest/manifest.h"
#include "prove/proof.h"

namespace onnxsplit {
namespace {

ProveReport run_proof(const fs::path& source, const fs::path& other, const Observer& observer) {
  std::error_code missing;
  if (!fs::is_directory(other, missing)) return prove_chain(source, {other}, {}, observer);

  const Manifest manifest = read_manifest(other);
  std::vector<fs::path> files;
  files.reserve(manifest.shards.size());
  for (const ShardSummary& shard : manifest.shards) files.push_back(other / shard.file);
  return prove_chain(source, files, manifest.settings, observer);
}

const char* verdict_name(Verdict verdict) {
  if (verdict == Verdict::kProven) return "proven";
  return verdict == Verdict::kDifferent ? "different" : "undecided";
}

}  // namespace

ProveReport prove(const fs::path& model, const fs::path& other, const Observer& observer) {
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
