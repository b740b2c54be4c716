#pragma once

#include <string>
#include <vector>

#include "rewrite/divide_rules.h"

namespace onnxsplit {

/// A stored tensor that is divided along with a node. It has `times` positions for each `per` of the node's.
struct DividedWeight {
  ValueId id = kNone;
  const TensorProto* tensor = nullptr;
  size_t axis = 0;
  int64_t times = 1;
  int64_t per = 1;

  /// Its bytes in a piece of the node that is this long.
  [[nodiscard]] uint64_t bytes_in(int64_t positions) const;
  /// The longest piece of the node in which it has at most this many bytes.
  [[nodiscard]] int64_t positions_in(uint64_t bytes) const;
};

/// A node that can be computed in pieces.
struct DivisibleNode {
  NodeId id = kNone;
  Division division;
  std::vector<DividedWeight> weights;  ///< behind its divided inputs, in their order
};

struct WeightReaders {
  /// In running order. Those that read one weight along one axis have one spacing.
  std::vector<DivisibleNode> divisible;
  /// By value: a node that needs it whole, or kNone.
  std::vector<NodeId> whole_reader;
};

/// Finds how the nodes that the outputs need read their weights.
WeightReaders find_weight_readers(const Model& model, const Inference& shapes);

}  // namespace onnxsplit
