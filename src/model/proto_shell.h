#pragma once

#include "model/tensors.h"

namespace onnxsplit {

// A shell is a message without its bulk: its name, versions and metadata, and the fields that we do not know.

/// Without the graph, the functions and the training_info.
onnx::ModelProto shell_of(const onnx::ModelProto& model);
/// Without the nodes, and all that holds or describes a value.
onnx::GraphProto shell_of(const onnx::GraphProto& graph);

}  // namespace onnxsplit
