// Any text as lists of names: two lines for --from and --to, and each line for one --cut-at.
#include <absl/strings/str_split.h>

#include "cut/edges.h"
#include "cut/extract.h"
#include "cut/given_types.h"
#include "samples.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  const std::vector<std::string> lines =
      absl::StrSplit(std::string_view(reinterpret_cast<const char*>(data), size), absl::MaxSplits('\n', 1));
  const ModelAnalysis& analysis = fuzz::small_model();
  try {
    const NamedEdges named = find_edges(analysis, {lines.begin(), lines.end() - 1}, {lines.back()});
    Model part = extract_part(analysis.model, analysis.shapes, select_part(analysis, named.edges, {}),
                              NodeCopies::kOwn);
    override_types(part, named.types);
    require_typed_edges(part, {});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }

  try {
    fuzz::make_plan(analysis, {.cut_at = lines});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
