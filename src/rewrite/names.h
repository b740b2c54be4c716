#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "model/tensors.h"

namespace onnxsplit {

using Renames = absl::flat_hash_map<std::string, std::string>;

/// The names of the values that a graph defines itself.
std::vector<std::string> names_defined_in(const onnx::GraphProto& graph);

/// Calls `visit` for each graph that a node holds, but not for those inside them.
void for_each_subgraph(const onnx::NodeProto& node,
                       const std::function<void(const onnx::GraphProto&)>& visit);
void edit_each_subgraph(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& edit);

/// Renames values wherever they are defined, read or described, at any depth.
void rename_values(onnx::GraphProto& graph, const Renames& renames);
void rename_values(onnx::NodeProto& node, const Renames& renames);

}  // namespace onnxsplit
