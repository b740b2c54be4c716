#pragma once

#include "cut/shards.h"
#include "write/encoder.h"

namespace onnxsplit {

/// A shard with every offset settled.
struct ShardLayout {
  std::vector<OutputFile> files;        ///< the model, then its data file if it has one
  std::vector<std::string> data_files;  ///< all that it points into
  uint64_t file_bytes = 0;
};

std::string shard_file_name(size_t index);

class Layouter {
 public:
  /// Throws a PlanError if the shards are to refer to weights that `folder` does not hold.
  Layouter(const ModelAnalysis& analysis, Weights weights, const fs::path& folder);

  [[nodiscard]] ShardLayout lay_out(const Shard& shard, size_t index) const;

 private:
  [[nodiscard]] ShardLayout lay_out(const Shard& shard, size_t index, Weights mode) const;
  [[nodiscard]] FileLayout encode_graph(const Shard& shard, Encoder& encoder) const;

  const ModelAnalysis& analysis_;
  Weights weights_;
  Storage references_;
  std::string model_shell_;  // all that each shard keeps as it is, serialized
  std::string graph_shell_;
};

}  // namespace onnxsplit
