// onnxsplit._core: each keyword of _commands.py goes to its field of the library's options.
#include <nanobind/stl/pair.h>

#include "call.h"
#include "keywords.h"
#include "onnxsplit/check.h"
#include "onnxsplit/extract.h"
#include "onnxsplit/inspect.h"
#include "onnxsplit/merge.h"
#include "onnxsplit/paging.h"
#include "onnxsplit/prove.h"
#include "onnxsplit/shapes.h"
#include "onnxsplit/split.h"
#include "onnxsplit/verify.h"

namespace onnxsplit::python {
namespace {

using Path = std::filesystem::path;

void read_layer_keywords(const Arguments& given, Settings& settings) {
  given.read("block", settings.blocks);
  given.read_texts("fix_input", settings.fixed_inputs);
  given.read("fix_defaults", settings.fix_defaults);
}

void read_weights(const Arguments& given, std::optional<Weights>& weights) {
  given.read_choice<Weights>("weights",
                             {{"auto", Weights::kAuto},
                              {"external", Weights::kExternal},
                              {"embed", Weights::kEmbed},
                              {"reference", Weights::kReference},
                              {"shared", Weights::kShared}},
                             weights);
}

/// All that split and extract share.
void read_settings(const Arguments& given, Settings& settings) {
  read_layer_keywords(given, settings);
  given.read("dim", settings.dims);
  read_weights(given, settings.weights);
  given.read_size("max_tensor_size", settings.max_tensor_size);
  given.read_size("max_file_size", settings.max_file_size);
}

Work split_command(const Arguments& given) {
  SplitOptions options;
  given.read("num_splits", options.num_splits);
  given.read_size("max_size", options.max_size);
  given.read("assignments", options.assignments);
  given.read("cut_at", options.cut_at);
  given.read_devices("devices", options.devices);
  given.read("supported_ops", options.supported_ops);
  given.read("unsupported_ops", options.unsupported_ops);

  given.read_choice<Balance>("balance",
                             {{"layers", Balance::kLayers},
                              {"bytes", Balance::kBytes},
                              {"flops", Balance::kFlops},
                              {"memory", Balance::kMemory}},
                             options.balance);
  given.read("separate_embeddings", options.separate_embeddings);
  given.read("separate_head", options.separate_head);
  read_settings(given, options.settings);
  given.read_variants("variant", options.variants);
  given.read_workloads("workload", options);
  given.read_link("link", options.link);
  given.read("recompute", options.settings.recompute);

  given.read("dry_run", options.dry_run);
  given.read("report", options.report);
  given.read("genai_config", options.genai_config);
  given.read("jobs", options.jobs);

  const auto model = given.get<Path>("model");
  const auto output = given.get<Path>("output");
  return [=](const Observer& observer) { return to_json(split(model, output, options, observer)); };
}

Work inspect_command(const Arguments& given) {
  Settings settings;
  read_layer_keywords(given, settings);
  given.read("recompute", settings.recompute);
  InspectOptions options;
  given.read("cuts", options.cuts);
  given.read("workload", options.workload);

  const auto model = given.get<Path>("model");
  return [=](const Observer& observer) { return to_json(inspect(model, settings, observer, options)); };
}

Work shapes_command(const Arguments& given) {
  ShapeOptions options;
  given.read("output", options.output);
  given.read("dim", options.dims);

  const auto model = given.get<Path>("model");
  return [=](const Observer& observer) { return to_json(shapes(model, options, observer)); };
}

Work extract_command(const Arguments& given) {
  ExtractOptions options;
  given.read("from_", options.from);
  given.read("to", options.to);
  given.read("rename", options.renames);
  read_settings(given, options.settings);

  const auto model = given.get<Path>("model");
  const auto output = given.get<Path>("output");
  return [=](const Observer& observer) { return to_json(extract(model, output, options, observer)); };
}

Work merge_command(const Arguments& given) {
  MergeOptions options;
  given.read_pairs("connect", options.connections);
  read_weights(given, options.weights);

  const auto sources = given.get<std::vector<Path>>("sources");
  const auto output = given.get<Path>("output");
  return [=](const Observer& observer) { return to_json(merge(sources, output, options, observer)); };
}

Work check_command(const Arguments& given) {
  const auto path = given.get<Path>("path");
  return [=](const Observer&) { return to_json(check(path)); };
}

Work verify_command(const Arguments& given) {
  VerifyOptions options;
  given.read("inputs", options.inputs);
  given.read("dim", options.dims);
  given.read("save_inputs", options.save_inputs);
  given.read("rtol", options.rtol);
  given.read("atol", options.atol);

  DimSizes workload;  // here it is another name for dim
  given.read("workload", workload);
  for (const auto& [name, size] : workload)
    if (options.dims.try_emplace(name, size).first->second != size)
      throw UsageError("dim and workload give '" + name + "' two sizes; drop one");

  const auto model = given.get<Path>("model");
  const auto folder = given.get<Path>("folder");
  return [=](const Observer& observer) { return to_json(verify(model, folder, options, observer)); };
}

Work prove_command(const Arguments& given) {
  const auto model = given.get<Path>("model");
  const auto other = given.get<Path>("other");
  return [=](const Observer& observer) { return to_json(prove(model, other, observer)); };
}

void define(nb::module_& module, const char* name, Command command) {
  module.def(name, [command](const nb::dict& arguments, const nb::object& listener) {
    return call(command, arguments, listener);
  });
}

}  // namespace
}  // namespace onnxsplit::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  using namespace onnxsplit::python;
  onnxsplit::set_wording(in_keywords());
  module.attr("version") = onnxsplit::versions().onnxsplit;
  define(module, "split", split_command);
  define(module, "inspect", inspect_command);
  define(module, "shapes", shapes_command);
  define(module, "extract", extract_command);
  define(module, "merge", merge_command);
  define(module, "check", check_command);
  define(module, "verify", verify_command);
  define(module, "prove", prove_command);
  module.def("find_mappings", onnxsplit::find_mappings);
  module.def("release_pages", onnxsplit::release_pages);
  module.def("prefetch", onnxsplit::prefetch);
}
