#pragma once

#include <string>

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// A stored plan may start a shard at a tensor that an earlier release computed for a divided weight. Gives
/// the tensor that now leaves the same pieces on each side, or `name` if it is no such tensor.
std::string todays_piece_name(const ModelAnalysis& analysis, const std::string& name);

}  // namespace onnxsplit
