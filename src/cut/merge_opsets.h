#pragma once

#include "model/model.h"

namespace onnxsplit {

/// Gives `merged`, and the functions of `models`, the highest version of each domain that the models use.
/// Throws a PlanError, which names both sides and the op, if that would change what a node means.
void merge_opsets(const std::vector<Model*>& models, onnx::ModelProto& merged);

}  // namespace onnxsplit
