#pragma once

#include <string>

#include "plan/assignments.h"

namespace onnxsplit {

/// A stored plan may start a shard at a tensor that an earlier release computed for a divided weight. Gives
/// the tensor that now leaves the same pieces on each side, or `name` if it is no such tensor.
std::string todays_piece_name(const ModelAnalysis& analysis, const std::string& name);

/// In a model with no other layers, earlier releases took the pieces of a table for layers, all but the first
/// and the last. Gives a plan that names those in today's terms, and any other as it is.
Assignments todays_piece_plan(const ModelAnalysis& analysis, const Assignments& assignments);

}  // namespace onnxsplit
