#include "cut/shard_models.h"

#include "cut/extract.h"

namespace onnxsplit {

Model cut_shard(const ModelAnalysis& analysis, const Shard& shard, size_t /*index*/) {
  return extract_part(analysis.model, analysis.shapes, shard);
}

std::vector<Model> cut_shards(const ModelAnalysis& analysis, const std::vector<Shard>& shards) {
  std::vector<Model> models;
  models.reserve(shards.size());
  for (const Shard& shard : shards) models.push_back(cut_shard(analysis, shard, models.size()));
  return models;
}

}  // namespace onnxsplit
