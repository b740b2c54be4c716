#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"
#include "write/encoder.h"

namespace onnxsplit {

/// Where the models that we write keep their weights.
struct Storage {
  Weights mode = Weights::kAuto;
  fs::path folder;  ///< that the models are written into
  std::optional<uint64_t> max_file_size;
};

Storage storage_from(const Settings& settings, const fs::path& folder);

/// Whether the weights go into the .onnx file, as far as it can hold them.
bool embeds_weights(const Storage& storage, const Model& model);

/// A model as files, with every offset settled.
struct ModelFiles {
  std::vector<OutputFile> files;        ///< the model, then the data files that come with it
  std::vector<OutputFile> side_files;   ///< copies of those that its nodes name
  std::vector<std::string> data_files;  ///< all that it points into
  uint64_t file_bytes = 0;              ///< of the model's file, and of all that it points to
};

/// Whether a model that is written into `folder` can point into the files that hold the weights of `model`.
bool can_reference(const Model& model, const fs::path& folder);

/// Throws a PlanError if the storage asks for references that `model` cannot give.
void require_possible(const Storage& storage, const Model& model);

/// A model's own file, with its weights wherever `place` puts them.
ModelFiles encode_files(const onnx::ModelProto& proto, const WeightStore& weights, const std::string& name,
                        const PlacePayload& place);

/// Throws a PlanError if a file would be larger than the storage allows.
ModelFiles lay_out_model(const Model& model, const std::string& file_name, const Storage& storage);

/// Models that are written together, each under its name in `file_names`.
std::vector<ModelFiles> lay_out_models(const std::vector<Model>& models,
                                       const std::vector<std::string>& file_names, const Storage& storage);

/// The `file_bytes` that a model will have at the most, whichever models it is written with.
uint64_t planned_bytes(const Model& model, const std::string& file_name, const Storage& storage);

/// The most `file_bytes` that the storage can give one model.
uint64_t largest_model_bytes(const Storage& storage);

/// Throws a PlanError if the model's own file is more than protobuf can read.
void require_within_protobuf(const ModelFiles& model);

/// `proto` as bytes for a runtime, with external tensors that point into the data files of `model`.
std::string serialize_beside(const Model& model, const onnx::ModelProto& proto);

}  // namespace onnxsplit
