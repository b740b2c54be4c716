#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "rewrite/divide.h"
#include "rewrite/divide_rules.h"
#include "rewrite/tensor_slices.h"

namespace onnxsplit {

/// Writes the nodes and weights that compute a model's nodes in pieces. Each `add` returns the name of the
/// value that it makes.
class PieceWriter {
 public:
  using Names = std::vector<std::string>;
  using Attributes = std::vector<onnx::AttributeProto>;

  PieceWriter(Model& model, const Inference& shapes) : model_(model), shapes_(shapes), editor_(model) {}

  [[nodiscard]] TypedNode typed(NodeId id) const {
    return {.model = model_, .shapes = shapes_, .node = model_.graph.nodes[id]};
  }

  /// The nodes that are added from here on stand for this one, and are named after it.
  void start_replacing(NodeId id);
  /// The last node that was added gives the last output of the node and its `followers`, which all go.
  void finish_replacing(const std::vector<NodeId>& followers);

  /// Starts a group of nodes that no cut should part: those of one piece, or those that all pieces share.
  void start_piece(size_t index);
  void start_shared_part();

  std::string add(onnx::NodeProto node);
  /// `role` is the last word of its names.
  std::string add(std::string_view role, const std::string& op, const Names& inputs,
                  const Attributes& attributes = {}, const std::string& domain = "");
  std::string add_cast(std::string_view role, const std::string& value, int element);
  /// Quantizes a value as this QuantizeLinear does, and turns it back.
  std::string add_requantized(const std::string& value, NodeId quantizer);

  /// A copy of a node that reads this range of its divided inputs.
  onnx::NodeProto piece_of_node(const Node& node, const DividedInputs& inputs, int64_t begin, int64_t end);

  std::string constant(TensorProto tensor);
  std::string int32(int64_t value) { return constant(integer_tensor(TensorProto::INT32, {}, {value})); }
  std::string integer_list(const std::vector<int64_t>& values);

  /// Notes that `wide` holds the values of a float16 product, as float32.
  void note_widened(ValueId product, std::string wide) { widened_[product] = std::move(wide); }

  /// Applies the changes, after which the shapes are stale.
  DividedModel commit();

 private:
  std::string piece_of_value(ValueId id, const AxisRange& range);
  void skip_casts_back();

  Model& model_;
  const Inference& shapes_;
  GraphEditor editor_;
  DividedModel result_;
  std::map<std::pair<ValueId, AxisRange>, std::string> pieces_;
  std::map<std::string, std::string> constants_;  // by serialized value
  std::map<ValueId, std::string> widened_;

  NodeId replaced_ = kNone;
  std::vector<onnx::NodeProto> nodes_;  // that replace it
  std::string suffix_;                  // of the names in the piece at hand
  uint32_t group_ = 0;
};

}  // namespace onnxsplit
