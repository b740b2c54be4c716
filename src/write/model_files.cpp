#include "write/model_files.h"

#include <algorithm>
#include <map>

#include "base/messages.h"
#include "base/sorted.h"
#include "model/compiled_contexts.h"
#include "model/limits.h"
#include "write/encoder.h"

namespace onnxsplit {
namespace {

// Windows maps files at multiples of 64 KiB. Runtimes copy smaller tensors, for which padding is waste.
constexpr uint64_t kMappedFrom = uint64_t{1} << 20;
constexpr uint64_t kMappingAlignment = uint64_t{64} << 10;
constexpr uint64_t kElementAlignment = 16;

/// The location of a file for a model in `folder`, or "" if it lies outside.
std::string location_from(const fs::path& folder, const fs::path& file) {
  const fs::path home = fs::weakly_canonical(fs::absolute(folder));
  const fs::path location = (fs::canonical(folder_of(file)) / file.filename()).lexically_relative(home);
  return location.empty() || *location.begin() == ".." ? "" : location.string();
}

/// ONNX refuses ".." anywhere in a location.
std::string data_file_name(const std::string& model_name) {
  std::string name = model_name + ".data";
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '.' && b == '.'; }),
             name.end());
  return name;
}

ModelFiles encode_files(const onnx::ModelProto& proto, const WeightStore& weights, const std::string& name,
                        const PlacePayload& place) {
  ModelFiles result;
  result.files.push_back({.name = name, .contents = encode_model(proto, weights, place)});
  result.file_bytes = result.files.front().contents.size();
  return result;
}

ModelFiles lay_out_embedded(const Model& model, const std::string& name) {
  return encode_files(*model.proto, *model.weights, name, [](const Payload&) { return std::nullopt; });
}

ModelFiles lay_out_external(const Model& model, const std::string& name) {
  OutputFile data{.name = data_file_name(name)};
  ModelFiles result = encode_files(*model.proto, *model.weights, name, [&](const Payload& payload) {
    const uint64_t alignment = payload.bytes >= kMappedFrom ? kMappingAlignment : kElementAlignment;
    return ExternalPlace{.location = data.name, .offset = data.contents.append(payload, alignment)};
  });
  if (data.contents.size() == 0) return result;

  result.file_bytes += data.contents.size();
  result.data_files.push_back(data.name);
  result.files.push_back(std::move(data));
  return result;
}

ModelFiles lay_out_references(const onnx::ModelProto& proto, const WeightStore& weights,
                              const std::string& name, const fs::path& folder) {
  std::map<const SourceFile*, std::string> locations;
  uint64_t referenced_bytes = 0;
  ModelFiles result =
      encode_files(proto, weights, name, [&](const Payload& payload) -> std::optional<ExternalPlace> {
        if (payload.file->is_model || !payload.is_plain()) return std::nullopt;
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

ModelFiles lay_out_weights(const Model& model, const std::string& name, const Storage& storage) {
  if (storage.mode == Weights::kReference)
    return lay_out_references(*model.proto, *model.weights, name, storage.folder);
  if (storage.mode == Weights::kEmbed) return lay_out_embedded(model, name);
  if (storage.mode == Weights::kAuto && !model.has_external_data) {
    ModelFiles embedded = lay_out_embedded(model, name);
    if (embedded.file_bytes <= kMaxProtobufBytes) return embedded;
  }
  return lay_out_external(model, name);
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

}  // namespace

bool can_reference(const Model& model, const fs::path& folder) {
  return std::ranges::all_of(model.weights->files(), [&](const SourceFile& file) {
    return file.is_model || !location_from(folder, file.path).empty();
  });
}

void require_possible(const Storage& storage, const Model& model) {
  if (storage.mode != Weights::kReference) return;
  if (!model.has_external_data)
    fail<PlanError>("--weights reference needs a model with external data, and {} has none; drop the flag",
                    model.path().string());
  if (!can_reference(model, storage.folder))
    fail<PlanError>(
        "with --weights reference the output folder must hold the model's data files, and {} does not; use "
        "-o {}",
        storage.folder.string(), folder_of(model.path()).string());
}

ModelFiles lay_out_model(const Model& model, const std::string& file_name, const Storage& storage) {
  ModelFiles result = lay_out_weights(model, file_name, storage);
  add_side_files(model, storage.folder, result);
  return result;
}

std::vector<ModelFiles> lay_out_models(const std::vector<Model>& models,
                                       const std::vector<std::string>& file_names, const Storage& storage) {
  std::vector<ModelFiles> results;
  results.reserve(models.size());
  for (const Model& model : models)
    results.push_back(lay_out_model(model, file_names[results.size()], storage));
  return results;
}

void require_within_protobuf(const ModelFiles& model) {
  const OutputFile& file = model.files.front();
  if (file.contents.size() > kMaxProtobufBytes)
    fail<PlanError>(
        "{} would take {}, past the 2 GiB that an ONNX file can hold; use --weights external, or more shards",
        file.name, describe_size(file.contents.size()));
}

std::string serialize_beside(const Model& model, const onnx::ModelProto& proto) {
  return lay_out_references(proto, *model.weights, "", folder_of(model.path())).files.front().contents.load();
}

}  // namespace onnxsplit
