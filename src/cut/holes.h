#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// By value: whether a part that starts at the tensors `from` must not compute it.
std::vector<bool> find_holes(const ModelAnalysis& analysis, const std::vector<ValueId>& from);

}  // namespace onnxsplit
