#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewrite/divide_bounds.h"
#include "rewrite/editor.h"
#include "shapes/inference.h"

// Which nodes can be computed a piece at a time, and which of their inputs are divided for it.
namespace onnxsplit {

/// An input that is divided along `axis`. It has `times` positions for each `per` of its node's.
struct DividedInput {
  size_t input = 0;
  size_t axis = 0;
  int64_t times = 1;
  int64_t per = 1;
};

using DividedInputs = std::vector<DividedInput>;

/// A bias or an activation that is computed for each piece of a product.
struct Follower {
  NodeId id = kNone;
  size_t chained_input = 0;  ///< the one that comes from the product
  DividedInputs inputs;
};

/// The most bytes for what is stored beside the pieces.
struct Room {
  uint64_t for_each = UINT64_MAX;
  uint64_t for_all = UINT64_MAX;  ///< which one file and one shard must hold
};

/// How one node is computed in pieces.
struct Division {
  Spacing spacing;
  DividedInputs inputs;  ///< the weight, and then its scales, zero points and biases
  /// Pieces of a product are concatenated along this axis. A lookup has none.
  std::optional<int64_t> output_axis;
  Room room;

  // In a QDQ group: the nodes on the way to the QuantizeLinear, and that node.
  std::vector<Follower> followers;
  NodeId quantizer = kNone;
};

/// Empty unless the shape is static.
std::vector<int64_t> static_dims(const Type& type);

/// A node, with what is known of its inputs.
struct TypedNode {
  const Model& model;
  const Inference& shapes;
  const Node& node;

  [[nodiscard]] int opset() const { return opset_version(model.proto->opset_import(), ""); }
  /// Whether it is this op, in a domain and with attributes that the rules know.
  [[nodiscard]] bool is(std::string_view op) const;
  /// An attribute that names an axis of the first input, counted from the front. Nothing if it is out of
  /// range.
  [[nodiscard]] std::optional<size_t> axis(std::string_view attribute, int64_t fallback) const;

  [[nodiscard]] bool has(size_t input) const { return node.has_input(input); }
  [[nodiscard]] const Type& type(size_t input) const { return shapes.types[node.inputs[input]]; }
  [[nodiscard]] const Type& output_type() const { return shapes.types[node.outputs.front()]; }
  /// Empty unless the input is there and its shape is static.
  [[nodiscard]] std::vector<int64_t> dims(size_t input) const;
};

/// An attribute that keeps the rules from dividing an op that they know otherwise. Empty if there is none.
std::string unknown_attribute(const Node& node);

/// Adds an input that is broadcast against the output, if it varies along the axis that is `from_end` before
/// the last. False if that is unknown.
bool add_broadcast(const TypedNode& node, size_t input, size_t from_end, Division& division);

/// The ways to divide a matrix product or a convolution, best first.
std::vector<Division> product_divisions(const TypedNode& product);

/// The way to divide a table that a node looks rows up in.
std::optional<Division> lookup_division(const TypedNode& lookup);

/// For a node that only converts or rearranges a weight: what gives a range of this axis of its output.
std::optional<DividedInputs> inputs_along(const TypedNode& conversion, size_t axis);

}  // namespace onnxsplit
