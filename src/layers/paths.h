#pragma once

#include <array>

#include "model/flow.h"

namespace onnxsplit {

/// Where a step's module path is read from.
enum class Evidence : uint8_t { kNodeNames, kNodeMetadata, kWeightNames };
inline constexpr std::array kNamedEvidence = {Evidence::kNodeNames, Evidence::kNodeMetadata,
                                              Evidence::kWeightNames};

/// As the manifest's `found_by` spells it.
std::string_view evidence_name(Evidence evidence);

/// "/model/layers.0/" -> "model.layers.0"
std::string dotted(std::string_view name);

/// Likewise, but TorchScript repeats a container's name in its child's: /layer3/layer3.1/conv1 is
/// layer3.1.conv1.
std::string without_repeats(std::string_view name);

/// Whether an exporter has noted the node's module in its metadata. That may be the root, whose path is "".
bool has_name_scopes(const onnx::NodeProto& node);

/// A step's dotted path, such as "model.layers.0.mlp.MatMul", or "" if this evidence has none for it.
std::string path_of(const Model& model, const Flow& flow, const Step& step, Evidence evidence);

bool is_number(std::string_view text);

}  // namespace onnxsplit
