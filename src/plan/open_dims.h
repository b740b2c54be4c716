#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// For shards that were meant to be static: says which dimensions are not, and why.
void warn_of_open_dims(const ModelAnalysis& analysis, const std::vector<Model>& shards,
                       const std::string& variant, const Observer& observer);

}  // namespace onnxsplit
