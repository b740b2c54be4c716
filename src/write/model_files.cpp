#include "write/model_files.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/messages.h"
#include "base/parallel.h"
#include "base/sorted.h"
#include "model/compiled_contexts.h"
#include "model/limits.h"
#include "write/data_files.h"
#include "write/shared_weights.h"

namespace onnxsplit {
namespace {

/// The location of a file for a model in `folder`, or "" if it lies outside.
std::string location_from(const fs::path& folder, const fs::path& file) {
  const fs::path home = fs::weakly_canonical(folder);
  const fs::path location = (fs::canonical(folder_of(file)) / file.filename()).lexically_relative(home);
  return location.empty() || location.climbs() ? "" : location.string();
}

/// References lead into a model's data files, or into its own file if it has none.
bool is_referenced(const Model& model, const SourceFile& file) {
  return !file.is_model || !model.has_external_data;
}

ModelFiles lay_out_embedded(const Model& model, const std::string& name) {
  return encode_files(*model.proto, *model.weights, name, [](const Payload&) { return std::nullopt; });
}

ModelFiles lay_out_external(const Model& model, const std::string& name, const Storage& storage) {
  DataFiles data(name, storage.max_file_size);
  if (storage.max_file_size) data.pack(payloads_to_place(*model.proto, *model.weights));
  ModelFiles result = encode_files(*model.proto, *model.weights, name,
                                   [&](const Payload& payload) { return data.add(payload); });

  for (const OutputFile& file : data.files()) {
    result.file_bytes += file.contents.size();
    result.data_files.push_back(file.name);
    result.files.push_back(file);
  }
  return result;
}

/// What no reference can describe, such as some columns of a matrix, goes into the model's own file.
ModelFiles lay_out_references(const onnx::ModelProto& proto, const WeightStore& weights,
                              const std::string& name, const fs::path& folder,
                              const std::function<bool(const SourceFile&)>& may_point_into) {
  std::map<const SourceFile*, std::string> locations;
  uint64_t referenced_bytes = 0;
  ModelFiles result =
      encode_files(proto, weights, name, [&](const Payload& payload) -> std::optional<ExternalPlace> {
        if (!payload.is_plain() || !may_point_into(*payload.file)) return std::nullopt;
        std::string& location = locations[payload.file];
        if (location.empty()) location = location_from(folder, payload.file->path);
        referenced_bytes += payload.bytes;
        return ExternalPlace{.location = location, .offset = payload.offset};
      });

  result.file_bytes += referenced_bytes;
  for (const auto& [file, location] : locations) result.data_files.push_back(location);
  sort_unique(result.data_files);
  return result;
}

/// For each mode in which a model's files do not depend on other models.
ModelFiles lay_out_apart(const Model& model, const std::string& name, const Storage& storage) {
  if (storage.mode == Weights::kReference)
    return lay_out_references(*model.proto, *model.weights, name, storage.folder,
                              [&](const SourceFile& file) { return is_referenced(model, file); });
  if (storage.mode == Weights::kEmbed) return lay_out_embedded(model, name);

  if (embeds_weights(storage, model)) {
    ModelFiles embedded = lay_out_embedded(model, name);
    if (embedded.file_bytes <= kMaxProtobufBytes) return embedded;
  }
  return lay_out_external(model, name, storage);
}

void add_side_files(const Model& model, const fs::path& folder, ModelFiles& result) {
  for (const std::string& location : side_file_locations(model)) {
    const Payload& payload = model.side_files.at(location);
    result.data_files.push_back(location);
    result.file_bytes += payload.bytes;
    if (!same_file(payload.file->path, folder / location))
      result.side_files.emplace_back(location).contents.append(payload);
  }
}

void require_within_cap(const ModelFiles& model, const Storage& storage) {
  const uint64_t cap = storage.max_file_size.value_or(UINT64_MAX);
  const OutputFile& own = model.files.front();
  if (own.contents.size() > cap)
    fail<PlanError>(
        "{} would take {} bytes, which is more than {}; raise that, or use {}more shards", own.name,
        own.contents.size(), option("max-file-size", cap),
        storage.mode == Weights::kEmbed ? fmt::format("{} or ", option("weights", "external")) : "");

  for (const OutputFile& file : model.side_files)
    if (file.contents.size() > cap)
      fail<PlanError>(
          "{} is a compiled context, which cannot be divided; the smallest limit that works is {}", file.name,
          option("max-file-size", file.contents.size()));
}

std::vector<ModelFiles> lay_out_together(const std::vector<const Model*>& models,
                                         const std::vector<std::string>& file_names, const Storage& storage) {
  std::vector<ModelFiles> results(models.size());
  if (storage.mode == Weights::kShared)
    results = lay_out_shared(models, file_names, storage);
  else
    for_each_in_parallel(models.size(), [&](size_t index) {
      results[index] = lay_out_apart(*models[index], file_names[index], storage);
    });

  for (size_t index = 0; index < models.size(); ++index) {
    add_side_files(*models[index], storage.folder, results[index]);
    require_within_cap(results[index], storage);
  }
  return results;
}

}  // namespace

Storage storage_from(const Settings& settings, const fs::path& folder) {
  return {.mode = settings.weights.value_or(Weights::kAuto),
          .folder = folder,
          .max_file_size = settings.max_file_size};
}

bool embeds_weights(const Storage& storage, const Model& model) {
  return storage.mode == Weights::kEmbed ||
         (storage.mode == Weights::kAuto && !model.has_external_data && !storage.max_file_size);
}

bool can_reference(const Model& model, const fs::path& folder) {
  return std::ranges::all_of(model.weights->files(), [&](const SourceFile& file) {
    return !is_referenced(model, file) || !location_from(folder, file.path).empty();
  });
}

void require_possible(const Storage& storage, const Model& model) {
  if (storage.mode != Weights::kReference) return;
  if (!can_reference(model, storage.folder))
    fail<PlanError>("with {} the output folder must hold the model's {}, and {} does not; use {}",
                    option("weights", "reference"), model.has_external_data ? "data files" : "file",
                    storage.folder.string(), option("output", folder_of(model.path()).string()));

  for (const SourceFile& file : model.weights->files()) {
    if (!is_referenced(model, file)) continue;
    if (file.size > storage.max_file_size.value_or(UINT64_MAX))
      fail<PlanError>("{} would point into {}, which is larger than {}; drop one of the two",
                      option("weights", "reference"), file.path.string(), option("max-file-size"));
    if (file.is_model && absl::StrContains(location_from(storage.folder, file.path), ".."))
      fail<PlanError>("ONNX allows no reference into {}, whose name holds '..'; rename it",
                      file.path.string());
  }
}

ModelFiles encode_files(const onnx::ModelProto& proto, const WeightStore& weights, const std::string& name,
                        const PlacePayload& place) {
  ModelFiles result;
  result.files.push_back({.name = name, .contents = encode_model(proto, weights, place)});
  result.file_bytes = result.files.front().contents.size();
  return result;
}

ModelFiles lay_out_model(const Model& model, const std::string& file_name, const Storage& storage) {
  return std::move(lay_out_together({&model}, {file_name}, storage).front());
}

std::vector<ModelFiles> lay_out_models(const std::vector<Model>& models,
                                       const std::vector<std::string>& file_names, const Storage& storage) {
  std::vector<const Model*> pointers(models.size());
  std::ranges::transform(models, pointers.begin(), [](const Model& model) { return &model; });
  return lay_out_together(pointers, file_names, storage);
}

uint64_t planned_bytes(const Model& model, const std::string& file_name, const Storage& storage) {
  ModelFiles files = storage.mode == Weights::kShared
                         ? ModelFiles{.file_bytes = most_shared_bytes(model, file_name)}
                         : lay_out_apart(model, file_name, storage);
  add_side_files(model, storage.folder, files);
  return files.file_bytes;
}

uint64_t largest_model_bytes(const Storage& storage) {
  if (storage.mode != Weights::kEmbed) return UINT64_MAX;
  return std::min(kMaxProtobufBytes, storage.max_file_size.value_or(UINT64_MAX));
}

void require_within_protobuf(const ModelFiles& model) {
  const OutputFile& file = model.files.front();
  if (file.contents.size() > kMaxProtobufBytes)
    fail<PlanError>("{} would take {}, past the 2 GiB that an ONNX file can hold; use {}, or more shards",
                    file.name, describe_size(file.contents.size()), option("weights", "external"));
}

std::string serialize_beside(const Model& model, const onnx::ModelProto& proto) {
  const auto is_data_file = [](const SourceFile& file) { return !file.is_model; };
  return lay_out_references(proto, *model.weights, "", folder_of(model.path()), is_data_file)
      .files.front()
      .contents.load();
}

}  // namespace onnxsplit
