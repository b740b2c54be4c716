#pragma once

#include "shapes/symbols.h"

namespace onnxsplit {

struct InferenceOptions {
  DimSizes dims;
  /// Rest on nothing that an exporter only wrote down: neither stored shapes nor the expressions in the
  /// names of input dimensions. Shards compute with what this gives.
  bool distrust_declarations = false;
};

struct Inference {
  Symbols symbols;
  std::vector<Type> types;  ///< by value of the main graph
  /// Why a node, at any depth, left something unknown.
  std::unordered_map<const onnx::NodeProto*, std::string> reasons;
  /// By serial: the node that made each stand-in symbol, or that kept another from knowing the size.
  std::unordered_map<uint32_t, const onnx::NodeProto*> symbol_makers;
  /// A message for each node of the main graph that cannot run.
  std::vector<std::string> invalid_nodes;
  /// Sizes that input symbols must have for the model to run.
  DimSizes implied_sizes;

  /// The node to blame for a type that is not exact, or null.
  [[nodiscard]] const onnx::NodeProto* blocker(ValueId id) const;
};

Inference infer_shapes(const Model& model, const InferenceOptions& options = {});

}  // namespace onnxsplit
