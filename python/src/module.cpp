// What _core.py opens. Each keyword of _commands.py goes to its field of the library's options.
#include <nlohmann/json.hpp>

#include "arguments.h"
#include "base/paging.h"
#include "call.h"
#include "keywords.h"
#include "onnxsplit/check.h"
#include "onnxsplit/extract.h"
#include "onnxsplit/inspect.h"
#include "onnxsplit/merge.h"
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

std::string split_command(const Arguments& given, const Observer& observer) {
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
  return to_json(split(model, output, options, observer));
}

std::string inspect_command(const Arguments& given, const Observer& observer) {
  Settings settings;
  read_layer_keywords(given, settings);
  given.read("recompute", settings.recompute);
  InspectOptions options;
  given.read("cuts", options.cuts);
  given.read("workload", options.workload);

  const auto model = given.get<Path>("model");
  return to_json(inspect(model, settings, observer, options));
}

std::string shapes_command(const Arguments& given, const Observer& observer) {
  ShapeOptions options;
  given.read("output", options.output);
  given.read("dim", options.dims);

  const auto model = given.get<Path>("model");
  return to_json(shapes(model, options, observer));
}

std::string extract_command(const Arguments& given, const Observer& observer) {
  ExtractOptions options;
  given.read("from_", options.from);
  given.read("to", options.to);
  given.read("rename", options.renames);
  read_settings(given, options.settings);

  const auto model = given.get<Path>("model");
  const auto output = given.get<Path>("output");
  return to_json(extract(model, output, options, observer));
}

std::string merge_command(const Arguments& given, const Observer& observer) {
  MergeOptions options;
  given.read_pairs("connect", options.connections);
  read_weights(given, options.weights);

  const auto sources = given.get<std::vector<Path>>("sources");
  const auto output = given.get<Path>("output");
  return to_json(merge(sources, output, options, observer));
}

std::string check_command(const Arguments& given, const Observer&) {
  const auto path = given.get<Path>("path");
  return to_json(check(path));
}

std::string verify_command(const Arguments& given, const Observer& observer) {
  VerifyOptions options;
  given.read("inputs", options.inputs);
  given.read("dim", options.dims);
  given.read("save_inputs", options.save_inputs);
  given.read("rtol", options.rtol);
  given.read("atol", options.atol);
  given.read("provider", options.provider);
  given.read("layers", options.layers);

  DimSizes workload;  // here it is another name for dim
  given.read("workload", workload);
  for (const auto& [name, size] : workload)
    if (options.dims.try_emplace(name, size).first->second != size)
      throw UsageError("dim and workload give '" + name + "' two sizes; drop one");

  const auto model = given.get<Path>("model");
  Path folder;
  given.read("folder", folder);
  return to_json(verify(model, folder, options, observer));
}

std::string prove_command(const Arguments& given, const Observer& observer) {
  const auto model = given.get<Path>("model");
  const auto other = given.get<Path>("other");
  return to_json(prove(model, other, observer));
}

std::string version_command(const Arguments&, const Observer&) { return versions().onnxsplit; }

std::string runtime_form_command(const Arguments& given, const Observer&) {
  const std::u8string bytes = fs::runtime_form(given.get<Path>("path")).u8string();
  return {bytes.begin(), bytes.end()};
}

std::string find_mappings_command(const Arguments& given, const Observer&) {
  return nlohmann::json(find_mappings(given.get<Path>("path"))).dump();
}

Call* start(const std::string& name, const std::string& arguments) {
  static const std::map<std::string, std::string (*)(const Arguments&, const Observer&)> kCommands = {
      {"split", split_command},
      {"inspect", inspect_command},
      {"shapes", shapes_command},
      {"extract", extract_command},
      {"merge", merge_command},
      {"check", check_command},
      {"verify", verify_command},
      {"prove", prove_command},
      {"version", version_command},
      {"runtime_form", runtime_form_command},
      {"find_mappings", find_mappings_command}};
  static std::once_flag has_wording;
  std::call_once(has_wording, [] { set_wording(in_keywords()); });
  return new Call(
      [=](const Observer& observer) { return kCommands.at(name)(Arguments(arguments), observer); });
}

}  // namespace

#ifdef _WIN32
#define CORE_API extern "C" __declspec(dllexport)
#else
#define CORE_API extern "C" ONNXSPLIT_API
#endif

/// Null if there is no memory, or no thread, to start it with.
CORE_API Call* onnxsplit_start(const char* command, const char* arguments) try {
  return start(command, arguments);
} catch (const std::exception&) {
  return nullptr;
}

CORE_API const char* onnxsplit_next(Call* call, size_t* size) {
  const std::string& event = call->next();
  *size = event.size();
  return event.data();
}

CORE_API void onnxsplit_end(Call* call) { delete call; }

// These two run for each shard of each token, which is too often for a thread.
CORE_API void onnxsplit_release_pages(std::uintptr_t address, size_t size) {
  release_pages({{address, size}});
}

CORE_API void onnxsplit_prefetch(const char* file) { prefetch(file); }

}  // namespace onnxsplit::python
