#pragma once

#include "support/models.h"

namespace onnxsplit::test {

struct Split {
  fs::path source;
  fs::path folder;
  Manifest manifest;
  Strings warnings;

  /// "float[n, 4] name" for each input of a shard that another gives.
  [[nodiscard]] Strings crossing(size_t shard) const;
  [[nodiscard]] Strings ops(size_t shard) const;
  [[nodiscard]] std::vector<size_t> layer_counts() const;
  [[nodiscard]] onnx::ModelProto proto(size_t shard) const;
};

Split split_only(const fs::path& source, const SplitOptions& options);

/// Also expects that the shards are valid, that they give the model's results in ONNX Runtime, and that their
/// manifest makes them again byte for byte.
Split split_and_prove(const fs::path& source, const SplitOptions& options);

std::string split_error(const fs::path& source, const SplitOptions& options);

}  // namespace onnxsplit::test
