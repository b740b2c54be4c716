#include "onnxsplit/extract.h"

#include "api/write_model.h"
#include "cut/edges.h"
#include "cut/extract.h"
#include "cut/given_types.h"
#include "cut/loadable_part.h"
#include "manifest/result_files.h"
#include "model/compiled_contexts.h"
#include "plan/open_dims.h"
#include "prepare/diagnostics.h"
#include "prepare/prepare.h"
#include "rewrite/open_sizes.h"

namespace onnxsplit {
namespace {

WrittenModel run_extraction(const fs::path& source, const fs::path& output, const ExtractOptions& options,
                            const Observer& observer) {
  Settings settings = options.settings;
  require_file_name(output);
  Model model = timed(observer, "loading", [&] { return load_model(source); });
  protect_result_of(model);
  // The weights wait until the part is cut: a limit is about those that it holds.
  prepare(model, settings, {.of_weights = false}, observer);
  const ModelAnalysis analysis = timed(observer, "finding shapes and layers",
                                       [&] { return analyze_model(model, settings.blocks, settings.dims); });
  report_analysis(analysis, observer);

  if (!settings.blocks.empty() && options.from.empty() && options.to.empty())
    warn_of_no_effect(observer, "block", fmt::format("it goes with {} or {}", option("from"), option("to")));
  const NamedEdges named = find_edges(analysis, options.from, options.to);
  const Shard selected = select_part(analysis, named.edges, observer);
  if (selected.outputs.empty()) fail<ModelError>("the model has no outputs; name some with {}", option("to"));

  const Observer once = warning_once(observer);
  const auto make_part = [&] {
    Model part = extract_part(model, analysis.shapes, selected, NodeCopies::kOwn);
    require_whole_contexts(model, part, "the part");
    override_types(part, named.types);
    require_typed_edges(part, once);
    return part;
  };
  std::set<std::string> opened;
  Model part = loadable_part(analysis, make_part, UnusedInputs::kKeep, opened, !named.types.empty());
  warn_of_open_sizes(opened, observer);
  if (named.types.empty())
    warn_of_open_dims(analysis, {&part, 1}, !settings.dims.empty(), "", observer);
  else
    warn_of_open_dims(analyze_model(part, {}, {}), {&part, 1}, true, "", observer);
  rename_tensors(part, options.renames);

  warn_of_tables_for_cpu(prepare(part, settings, {.of_graph = false}, observer), observer);
  return write_model(part, output, settings, observer);
}

}  // namespace

WrittenModel extract(const std::filesystem::path& model, const std::filesystem::path& output,
                     const ExtractOptions& options, const Observer& observer) {
  return with_file_errors([&] { return run_extraction(model, output, options, observer); });
}

}  // namespace onnxsplit
