#pragma once

#include <vector>

#include "rewrite/divide_rules.h"

namespace onnxsplit {

/// Finds the nodes that make a product or a lookup a quantized op.
class QdqGroups {
 public:
  QdqGroups(const Model& model, const Inference& shapes);

  /// `division` with its followers and its quantizer, if the node is in a QDQ group.
  [[nodiscard]] std::optional<Division> complete(const TypedNode& node, Division division) const;

 private:
  [[nodiscard]] TypedNode typed(NodeId id) const {
    return {.model = model_, .shapes = shapes_, .node = model_.graph.nodes[id]};
  }
  [[nodiscard]] bool reads_quantized(const TypedNode& node, const Division& division) const;
  [[nodiscard]] NodeId quantizer_of(ValueId value) const;

  const Model& model_;
  const Inference& shapes_;
  std::vector<Ids> readers_;  // by value; empty for an output of the model
};

}  // namespace onnxsplit
