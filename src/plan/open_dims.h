#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// Says which dimensions of the shards are open, and why. Unless the user `wants_static` ones, it tells only
/// of those that the inputs' defaults keep open.
void warn_of_open_dims(const ModelAnalysis& analysis, std::span<const Model> shards, bool wants_static,
                       const std::string& variant, const Observer& observer);

}  // namespace onnxsplit
