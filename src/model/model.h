#pragma once

#include <map>
#include <memory>

#include "model/graph.h"
#include "model/weight_store.h"

namespace onnxsplit {

struct Function {
  const onnx::FunctionProto* proto = nullptr;
  Graph body;
  std::vector<Graph> default_graphs;  ///< the defaults of those of its attributes that are graphs
  uint64_t expanded_nodes = 0;        ///< its own, and those of each call in it
};

/// Calls `visit` for each node that a call of the function may run, but not for those of its callees.
template <class AnyFunction, class Visit>
void for_each_node(AnyFunction& function, const Visit& visit) {
  for (auto& node : function.body.nodes) for_each_nested(node, visit);
  for (auto& graph : function.default_graphs)
    for (auto& node : graph.nodes) for_each_nested(node, visit);
}

/// A model's protos, with an index over them. Large tensors stay on disk, as payloads.
struct Model {
  std::unique_ptr<google::protobuf::Arena> arena;
  onnx::ModelProto* proto = nullptr;
  fs::path source;  ///< the file that it, or the model that it was made from, was loaded from
  std::shared_ptr<WeightStore> weights;
  bool has_external_data = false;
  std::map<std::string, Payload> side_files;  ///< by location: whole files that nodes name
  Graph graph;
  std::vector<Function> functions;

  [[nodiscard]] const fs::path& path() const { return source; }
  /// Whether callers feed this value. Up to IR 3, weights are listed as inputs and cannot be fed.
  [[nodiscard]] bool is_input(ValueId id) const;
};

/// Models that are to exchange tensors must be loaded into one store.
Model load_model(const fs::path& path,
                 std::shared_ptr<WeightStore> weights = std::make_shared<WeightStore>());

/// A model with no nodes, values or functions, and with all else that `model` has, its store included.
Model empty_like(const Model& model);

/// Builds the index anew, after a change to the protos.
void index_model(Model& model);

/// The version at which `imports` has a domain, or 0. Of two imports the last counts, as in ONNX Runtime.
int opset_version(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  std::string_view domain);

/// The functions that these nodes call, directly or through others, in the model's order.
std::vector<uint32_t> called_functions(const Model& model, const std::vector<NodeId>& nodes);

}  // namespace onnxsplit
