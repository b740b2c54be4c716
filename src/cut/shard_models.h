#pragma once

#include "cut/shards.h"

namespace onnxsplit {

/// One shard as a model that is ready to be written.
Model cut_shard(const ModelAnalysis& analysis, const Shard& shard, size_t index);

std::vector<Model> cut_shards(const ModelAnalysis& analysis, const std::vector<Shard>& shards);

}  // namespace onnxsplit
