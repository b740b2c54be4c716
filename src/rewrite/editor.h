#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>

#include "model/model.h"
#include "rewrite/names.h"

namespace onnxsplit {

/// Edits a model's main graph. Edits are only noted until `commit`, so the index holds while they are made.
class GraphEditor {
 public:
  explicit GraphEditor(Model& model) : model_(model) {}

  /// `wanted`, made longer if a value at any depth has that name or an earlier call gave it.
  std::string unique_name(std::string wanted);

  /// Puts nodes in the place of one. They must define its outputs, and are renamed if their own names clash.
  void replace(NodeId id, std::vector<onnx::NodeProto> nodes);
  /// Puts the nodes of a graph in the place of a node that has as many outputs. The graph may read any value
  /// that the node could. Its names are kept unless they would clash.
  void inline_graph(NodeId id, onnx::GraphProto body);

  /// Adds a weight, which takes the place of any input or weight of its name.
  void set_initializer(TensorProto tensor);

  /// Stores the type of a value that an edit adds.
  void describe(onnx::ValueInfoProto info);

  /// The new name must be free.
  void rename_value(ValueId id, std::string name);
  void rename_node(NodeId id, std::string name);

  /// Applies the edits and indexes the model again. The editor is then used up.
  void commit();

 private:
  using NameCounts = absl::flat_hash_map<std::string, int>;

  NameCounts& value_names();
  Renames names_to_fit(const onnx::NodeProto& node, const onnx::GraphProto& body);
  std::vector<onnx::NodeProto*> edited_nodes();
  void commit_weights(onnx::GraphProto& graph);

  Model& model_;
  std::optional<NameCounts> value_names_;  // how often each is defined, at any depth
  std::map<NodeId, std::vector<onnx::NodeProto>> replacements_;
  std::map<NodeId, std::string> node_renames_;
  Renames renames_;
  absl::flat_hash_set<ValueId> renamed_values_;
  onnx::GraphProto added_;  // weights, and what describes values
};

onnx::NodeProto identity_node(const std::string& input, const std::string& output);

/// Keeps only the functions that these nodes call. The model must then be indexed again.
void remove_uncalled_functions(Model& model, const std::vector<NodeId>& nodes);

enum class UnusedInputs : uint8_t { kKeep, kRemove };

/// Drops the nodes, weights and functions that no output needs.
void remove_unused(Model& model, UnusedInputs inputs);

/// Removes the items for which `is_unwanted` holds, and keeps the order of the rest.
template <class Message>
void erase_fields_if(google::protobuf::RepeatedPtrField<Message>& list, const auto& is_unwanted) {
  int kept = 0;
  for (int i = 0; i < list.size(); ++i)
    if (!is_unwanted(list[i])) list.SwapElements(kept++, i);
  list.DeleteSubrange(kept, list.size() - kept);
}

}  // namespace onnxsplit
