#pragma once

#include "cut/shards.h"

namespace onnxsplit {

/// A part of a model as an ordinary model, which shares the source's weights and declares its edges with
/// the types in `shapes`.
Model extract_part(const Model& model, const Inference& shapes, const Shard& part);

}  // namespace onnxsplit
