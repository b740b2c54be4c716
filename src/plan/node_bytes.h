#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// For each segment between two neighbouring places: the bytes of nodes and names that any shard with that
/// segment surely holds, beside its weights.
std::vector<uint64_t> least_node_bytes(const ModelAnalysis& analysis, const Positions& places);

}  // namespace onnxsplit
