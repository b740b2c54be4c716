#pragma once

#include "cut/shards.h"

namespace onnxsplit {

enum class NodeCopies : uint8_t {
  kOwn,
  /// The part points to the source's nodes. It may not outlive those, and only a GraphEditor may change it.
  kBorrowed,
};

/// A part of a model as an ordinary model, which shares the source's weights and declares its edges with
/// the types in `shapes`.
Model extract_part(const Model& model, const Inference& shapes, const Shard& part, NodeCopies nodes);

}  // namespace onnxsplit
