#pragma once

#include <functional>
#include <set>

#include "model/tensors.h"

// The axes that a model declares, wherever it declares them.
namespace onnxsplit {

using DeclaredDim = onnx::TensorShapeProto::Dimension;
using DimEdit = std::function<void(DeclaredDim&)>;

/// Also those of the items in a sequence, an optional or a map.
void edit_dims(onnx::TypeProto& type, const DimEdit& edit);

/// Those of all but the main graph's inputs, in subgraphs and functions too.
void edit_computed_dims(onnx::ModelProto& model, const DimEdit& edit);

void edit_dims(onnx::ModelProto& model, const DimEdit& edit);

/// The text of each axis that has one. The model is not changed.
std::set<std::string> dim_params_in(onnx::ModelProto& model);

}  // namespace onnxsplit
