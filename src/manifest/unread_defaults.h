#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"

// A shard takes only what it reads, so the manifest keeps the default of an input that no node reads.
namespace onnxsplit {

/// Fills in `unread_defaults`, once the manifest has its inputs and the shards of all its variants.
void record_unread_defaults(const Model& source, Manifest& manifest);

/// The default that a manifest holds for an input. Throws a ModelError if it does not fit that input.
TensorProto recorded_default(const std::string& bytes, const Tensor& input);

}  // namespace onnxsplit
