#pragma once

#include "model/model.h"

namespace onnxsplit {

/// A model with no graph, whose versions, opsets, metadata and side files serve all of `models`.
/// Throws a PlanError, which names both sides, if there is none.
Model merge_headers(const std::vector<Model*>& models);

}  // namespace onnxsplit
