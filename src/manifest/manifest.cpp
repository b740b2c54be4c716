#include "manifest/manifest.h"

#include <absl/strings/escaping.h>

#include "base/messages.h"
#include "base/text.h"
#include "manifest/json.h"
#include "plan/plan_text.h"
#include "plan/settings.h"

namespace onnxsplit {
namespace {

using onnxsplit::json_of;

Json json_of(const ShardIndexes& indexes) {
  Json::object_t object;  // filled as the vector that it is: looking each key up would take quadratic time
  for (const auto& [name, shard] : indexes) object.emplace_back(name, shard);
  return object;
}

Json json_of(const ShardSummary& shard) {
  const auto input = [](const ShardInput& tensor) {
    Json json = json_of(tensor);
    json["from"] = json_or_null(tensor.from);
    if (tensor.only_measured) json["only_measured"] = true;
    return json;
  };
  const auto output = [](const ShardOutput& tensor) {
    Json json = json_of(tensor);
    json["to"] = tensor.to;
    json["model_output"] = tensor.model_output;
    return json;
  };
  Json json = {
      {"file", shard.file},   {"data_files", shard.data_files},     {"layers", shard.layers},
      {"nodes", shard.nodes}, {"weight_bytes", shard.weight_bytes}, {"file_bytes", shard.file_bytes}};
  if (shard.flops) json["flops"] = *shard.flops;
  if (shard.peak_bytes) json["peak_bytes"] = *shard.peak_bytes;
  if (shard.seconds) json["seconds"] = *shard.seconds;
  if (shard.on_device) json["on_device"] = *shard.on_device;
  if (!shard.ops.empty()) json["ops"] = shard.ops;
  json["inputs"] = json_array(shard.inputs, input);
  json["outputs"] = json_array(shard.outputs, output);
  return json;
}

Json json_of(const std::vector<ShardSummary>& shards) {
  return json_array(shards, [](const ShardSummary& shard) { return json_of(shard); });
}

Json variant_json(const Settings& settings, const std::vector<ShardSummary>& shards) {
  return {{"settings", settings_to_json(settings)}, {"shards", json_of(shards)}};
}

Tensor tensor_in(const nlohmann::json& json) {
  Tensor tensor{.name = json.at("name"), .type = json.at("type").is_null() ? "" : json.at("type")};
  if (json.at("shape").is_null()) return tensor;
  std::vector<Dimension>& shape = tensor.shape.emplace();
  for (const auto& dim : json.at("shape"))
    shape.push_back(dim.is_string() ? Dimension(dim.get<std::string>()) : dim.get<int64_t>());
  return tensor;
}

ShardSummary shard_in(const nlohmann::json& json) {
  ShardSummary shard{.file = json.at("file"),
                     .data_files = json.at("data_files"),
                     .layers = json.at("layers"),
                     .nodes = json.at("nodes"),
                     .weight_bytes = json.at("weight_bytes"),
                     .file_bytes = json.at("file_bytes"),
                     .ops = json.value("ops", OpCounts())};
  if (json.contains("on_device")) shard.on_device = json.at("on_device").get<bool>();
  if (json.contains("flops")) shard.flops = json.at("flops").get<uint64_t>();
  if (json.contains("peak_bytes")) shard.peak_bytes = json.at("peak_bytes").get<uint64_t>();
  if (json.contains("seconds")) shard.seconds = json.at("seconds").get<double>();
  if (fs::path(shard.file).filename() != shard.file)
    fail<PlanError>("'{}' is not the name of a file in the folder", shard.file);
  for (const auto& input : json.at("inputs"))
    shard.inputs.push_back(
        {tensor_in(input),
         input.at("from").is_null() ? std::nullopt : std::optional(input.at("from").get<size_t>()),
         input.value("only_measured", false)});
  for (const auto& output : json.at("outputs"))
    shard.outputs.push_back({tensor_in(output), output.at("to"), output.at("model_output")});
  return shard;
}

std::vector<ShardSummary> shards_in(const nlohmann::json& json) {
  if (json.at("shards").empty()) fail<PlanError>("it lists no shards");
  std::vector<ShardSummary> shards;
  for (const auto& shard : json.at("shards")) shards.push_back(shard_in(shard));
  return shards;
}

std::optional<std::string> bytes_in(const nlohmann::json& json) {
  if (json.is_null()) return std::nullopt;
  std::string bytes;
  if (!absl::Base64Unescape(json.get<std::string>(), &bytes)) fail<PlanError>("a default is not in base64");
  return bytes;
}

Manifest parse_manifest(const std::string& text) {
  Assignments plan = parse_plan(text);
  const nlohmann::json json = map_text(nlohmann::json::parse(text), from_json_text);
  if (json.at("format_version") < 1) fail<PlanError>("its format_version is below 1");
  Manifest manifest{.source = json.at("source"),
                    .found_by = json.at("found_by"),
                    .split_assignments = std::move(plan.names),
                    .shard_starts = std::move(plan.starts),
                    .settings = std::move(plan.settings),
                    .extra_files = json.value("extra_files", std::vector<std::string>()),
                    .limits = std::move(plan.limits)};
  if (json.contains("workload")) manifest.workload = json.at("workload").get<DimSizes>();
  manifest.implied_sizes = json.value("implied_sizes", DimSizes());
  if (json.contains("workloads")) manifest.workloads = std::move(plan.workloads);
  for (const auto& block : json.at("blocks"))
    manifest.blocks.push_back({.name = block.at("name"), .count = block.at("count")});
  for (const auto& input : json.value("inputs", nlohmann::json::array()))
    manifest.inputs.push_back(tensor_in(input));
  for (const auto& output : json.value("outputs", nlohmann::json::array()))
    manifest.outputs.push_back(tensor_in(output));
  const nlohmann::json defaults = json.value("unread_defaults", nlohmann::json::object());
  for (const auto& [name, value] : defaults.items()) manifest.unread_defaults[name] = bytes_in(value);
  for (const auto& off : json.value("off_device", nlohmann::json::array()))
    manifest.off_device.push_back(
        {.cause = off.at("cause"), .flops = off.at("flops"), .nodes_between = off.at("nodes_between")});
  manifest.shards = shards_in(json);
  manifest.variants = std::move(plan.variants);
  for (Variant& variant : manifest.variants) variant.shards = shards_in(json.at("variants").at(variant.name));
  return manifest;
}

}  // namespace

std::string to_json(const Manifest& manifest) {
  Json json = {
      {"format_version", kFormatVersion}, {"source", manifest.source}, {"found_by", manifest.found_by}};
  json["blocks"] = json_array(
      manifest.blocks, [](const Block& block) { return Json{{"name", block.name}, {"count", block.count}}; });
  json["split_assignments"] = json_of(manifest.split_assignments);
  if (!manifest.shard_starts.empty()) json["shard_starts"] = json_of(manifest.shard_starts);
  json["settings"] = settings_to_json(manifest.settings);
  if (Json limits = limits_to_json(manifest.limits); !limits.empty()) json["limits"] = std::move(limits);
  for (const OffDevice& off : manifest.off_device)
    json["off_device"].push_back(
        {{"cause", off.cause}, {"flops", off.flops}, {"nodes_between", off.nodes_between}});
  if (manifest.workload) json["workload"] = *manifest.workload;
  for (const NamedWorkload& workload : manifest.workloads) json["workloads"][workload.name] = workload.sizes;
  if (!manifest.implied_sizes.empty()) json["implied_sizes"] = manifest.implied_sizes;
  if (!manifest.extra_files.empty()) json["extra_files"] = manifest.extra_files;
  const auto tensor = [](const Tensor& declared) { return json_of(declared); };
  if (!manifest.outputs.empty()) {
    json["inputs"] = json_array(manifest.inputs, tensor);
    json["outputs"] = json_array(manifest.outputs, tensor);
  }
  for (const auto& [name, bytes] : manifest.unread_defaults)
    json["unread_defaults"][name] = bytes ? Json(absl::Base64Escape(*bytes)) : Json();
  json["shards"] = json_of(manifest.shards);
  for (const Variant& variant : manifest.variants)
    json["variants"][variant.name] = variant_json(variant.settings, variant.shards);
  return dump(json);
}

Manifest read_manifest(const std::filesystem::path& folder) {
  const fs::path path = fs::path(folder) / kManifestName;
  if (!fs::is_regular_file(path))
    fail<FileError>("{} has no {}; give a folder that {} has finished writing", fs::path(folder).string(),
                    kManifestName, command("split"));
  const std::string text = read_file(path, kMaxPlanBytes);
  try {
    return parse_manifest(text);
  } catch (const std::exception& error) {
    fail<ModelError>("{} is not a valid manifest ({}); split the model again", path.string(), error.what());
  }
}

std::vector<Variant> variants_of(const Manifest& manifest) {
  std::vector<Variant> variants = manifest.variants;
  // A runner that knows no variants takes the manifest's own shards, so those count too if they were edited.
  if (variants.empty() || variant_json(variants.front().settings, variants.front().shards) !=
                              variant_json(manifest.settings, manifest.shards))
    variants.insert(variants.begin(), {.settings = manifest.settings, .shards = manifest.shards});
  return variants;
}

}  // namespace onnxsplit
