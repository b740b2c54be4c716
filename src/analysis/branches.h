#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// By step: the timeline runs it with a layer, but it belongs to a heavy branch that runs beside the layers.
std::vector<bool> find_heavy_branches(const ModelAnalysis& analysis);

}  // namespace onnxsplit
