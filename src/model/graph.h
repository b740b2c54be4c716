#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <limits>
#include <string_view>

#include "model/tensors.h"

namespace onnxsplit {

using NodeId = uint32_t;
using ValueId = uint32_t;
using Ids = absl::InlinedVector<uint32_t, 4>;
inline constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

struct Value {
  std::string_view name;
  NodeId producer = kNone;
  bool is_outer = false;  ///< defined by an enclosing graph
  const onnx::ValueInfoProto* input = nullptr;
  const onnx::ValueInfoProto* output = nullptr;
  const onnx::ValueInfoProto* stored = nullptr;  ///< its value_info, which may be stale
  const TensorProto* initializer = nullptr;
  const onnx::SparseTensorProto* sparse = nullptr;

  [[nodiscard]] bool has_weight() const { return initializer != nullptr || sparse != nullptr; }
};

struct Subgraph;

struct Node {
  const onnx::NodeProto* proto = nullptr;
  // Every pass asks for these two, and a visit to the proto is a cache miss.
  std::string op;
  bool is_standard = false;  ///< of ONNX's own domain

  Ids inputs;   ///< by position; kNone where one is left out
  Ids outputs;  ///< likewise
  Ids reads;    ///< its inputs and all that its subgraphs capture
  std::vector<Subgraph> subgraphs;
  uint32_t callee = kNone;  ///< index into Model::functions

  [[nodiscard]] bool is(std::string_view standard_op) const { return is_standard && op == standard_op; }
  [[nodiscard]] bool has_input(size_t index) const { return index < inputs.size() && inputs[index] != kNone; }
  [[nodiscard]] const onnx::AttributeProto* attribute(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, int64_t otherwise) const;
  [[nodiscard]] const Subgraph* subgraph(std::string_view attribute) const;
};

/// An index over the protos of a graph or a function body. Nodes are in a stable topological order.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Value> values;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<ValueId> outer;
  absl::flat_hash_map<std::string_view, ValueId> ids;

  /// kNone if there is no such value.
  [[nodiscard]] ValueId find(std::string_view name) const;
  [[nodiscard]] std::string name(ValueId id) const { return std::string(values[id].name); }
};

struct Subgraph {
  std::string_view attribute;
  Graph graph;
};

/// These throw a ModelError for a cycle, and for a name that is undefined or defined twice.
Graph index_graph(const onnx::GraphProto& graph);
Graph index_function(const onnx::FunctionProto& function);
/// For a graph that may read names from outside.
Graph index_subgraph(const onnx::GraphProto& graph);

/// "" for both spellings of ONNX's own domain.
std::string_view plain_domain(std::string_view domain);

/// Whether runtimes have ops of their own in this domain, which they run in place of a function of that name.
bool is_runtimes_domain(std::string_view domain);

/// "Relu node '/layers.0/Relu'"
std::string describe_node(const onnx::NodeProto& node);

/// Calls `visit` for a node and for each one in its subgraphs, at any depth.
template <class AnyNode, class Visit>
void for_each_nested(AnyNode& node, const Visit& visit) {
  visit(node);
  for (auto& subgraph : node.subgraphs)
    for (auto& inner : subgraph.graph.nodes) for_each_nested(inner, visit);
}

}  // namespace onnxsplit
