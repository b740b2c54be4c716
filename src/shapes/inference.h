#pragma once

#include <set>

#include "shapes/symbols.h"

namespace onnxsplit {

struct InferenceOptions {
  DimSizes dims;
  /// Give only what holds on every input that the model accepts: trust no stored size and no name of a
  /// dimension, presume no size to be 1 or more, and follow no size through floats. Shards compute with this.
  bool distrust_declarations = false;
  /// Even then, trust that the caches of all layers are as equal in size as they are declared.
  bool trusts_caches = false;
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
  std::set<const onnx::NodeProto*> invalid_protos;  ///< of those nodes
  /// Sizes that input symbols must have for the model to run.
  DimSizes implied_sizes;

  /// Empty, unless ONNX's own inference contradicts a true size. Then these are `types` with that size and
  /// all that follows from it left open.
  std::vector<Type> types_onnx_accepts;

  /// The type to write into a model, which ONNX's checker must accept.
  [[nodiscard]] const Type& type_to_declare(ValueId id) const {
    return types_onnx_accepts.empty() ? types[id] : types_onnx_accepts[id];
  }
  /// The node to blame for a type that is not exact, or null.
  [[nodiscard]] const onnx::NodeProto* blocker(ValueId id) const;
};

Inference infer_shapes(const Model& model, const InferenceOptions& options = {});

}  // namespace onnxsplit
