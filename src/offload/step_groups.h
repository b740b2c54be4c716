#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// By step: a number that it shares with those that no cut may part it from. Those are the rest of its QDQ
/// group, and the readers of a tensor whose type is unknown. No step reads from a higher number.
std::vector<uint32_t> group_steps(const ModelAnalysis& analysis);

}  // namespace onnxsplit
