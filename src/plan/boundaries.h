#pragma once

#include "plan/cuts.h"

namespace onnxsplit {

/// The shard for each position of the timeline, such that the shards before each boundary hold just what its
/// names need. A boundary is a name, or a list of names with commas.
std::vector<size_t> cut_at_boundaries(const ModelAnalysis& analysis, const Parts& parts,
                                      const std::vector<std::string>& boundaries);

}  // namespace onnxsplit
