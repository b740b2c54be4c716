#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "model/model.h"

namespace onnxsplit {

/// By name: the bytes of a weight's largest part.
using PartSizes = std::map<std::string, uint64_t>;

/// The weights of which nodes read only fixed slices, as when all layers' matrices are stacked in one.
PartSizes find_stacked_weights(const Model& model);

/// Replaces each stacked weight that `chosen` names by its slices, so that a shard holds only those it reads.
void slice_weights(Model& model, const PartSizes& chosen);

}  // namespace onnxsplit
