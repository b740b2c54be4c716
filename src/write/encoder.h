#pragma once

#include <functional>

#include "model/model.h"
#include "write/file_layout.h"

namespace onnxsplit {

/// Where a written model finds the values of an external tensor.
struct ExternalPlace {
  std::string location;
  uint64_t offset = 0;
};

/// Chooses the place of a payload. Nothing puts it inside the model's own file.
using PlacePayload = std::function<std::optional<ExternalPlace>(const Payload&)>;

/// Serializes a model whose large tensors are payloads of `weights`, without reading those.
FileLayout encode_model(const onnx::ModelProto& model, const WeightStore& weights, const PlacePayload& place);

/// The payloads for which `encode_model` would ask a place.
std::vector<Payload> payloads_to_place(const onnx::ModelProto& model, const WeightStore& weights);

}  // namespace onnxsplit
