#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "rewrite/divide.h"
#include "rewrite/divide_rules.h"
#include "rewrite/tensor_slices.h"

namespace onnxsplit {

/// The type in which pieces of a table of this type are chosen among, or 0 if there is none.
int type_for_choosing(int element);

/// Writes the nodes and weights that compute a model's nodes in pieces.
class PieceWriter {
 public:
  PieceWriter(Model& model, const Inference& shapes) : model_(model), shapes_(shapes), editor_(model) {}

  /// `bounds` has the start of each piece, and then the end of the last.
  void divide(NodeId id, const Division& division, const std::vector<int64_t>& bounds);

  /// Applies the changes, after which the shapes are stale.
  PieceOrigins commit();

 private:
  void concatenate(const Node& product, const Division& division, const std::vector<int64_t>& bounds);
  void skip_casts_back();
  void look_up(const Node& lookup, const Division& division, const std::vector<int64_t>& bounds);
  std::string count_from_front(const Node& lookup, int64_t rows);
  std::string spread(const Node& lookup, const std::string& mask, int64_t trailing_axes);

  onnx::NodeProto piece_of_node(const Node& node, const DividedInputs& inputs, int64_t begin, int64_t end);
  std::string piece_of_value(ValueId id, const AxisRange& range);

  std::string add(onnx::NodeProto node);
  std::string add(const Node& replaced, const std::string& op, const std::vector<std::string>& inputs,
                  const std::vector<onnx::AttributeProto>& attributes = {});
  std::string constant(TensorProto tensor);
  std::string integer(int64_t value);

  Model& model_;
  const Inference& shapes_;
  GraphEditor editor_;
  PieceOrigins origins_;
  std::map<std::pair<ValueId, AxisRange>, std::string> pieces_;
  std::map<std::string, std::string> constants_;  // by serialized value
  std::map<ValueId, std::string> widened_;        // by float16 product: the same values as float32

  std::vector<onnx::NodeProto> nodes_;  // that replace the node at hand
  std::string suffix_;                  // of the names in the piece at hand
};

}  // namespace onnxsplit
