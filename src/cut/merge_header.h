#pragma once

#include <map>

#include "model/model.h"

namespace onnxsplit {

/// A model with no graph, whose versions, opsets, metadata and side files serve all of `models`.
/// Throws a PlanError, which names both sides, if two of them use different versions of a domain.
Model merge_headers(const std::vector<const Model*>& models);

/// Throws a PlanError, which names both sides, if no tensor can have both types.
void require_agreeing_types(const onnx::ValueInfoProto& first, const Model& first_model,
                            const onnx::ValueInfoProto& second, const Model& second_model,
                            bool compares_shapes);

}  // namespace onnxsplit
