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

/// A step's dotted path, such as "model.layers.0.mlp.MatMul", or "" if this evidence has none for it.
std::string path_of(const Model& model, const Flow& flow, const Step& step, Evidence evidence);

bool is_number(std::string_view text);

}  // namespace onnxsplit
