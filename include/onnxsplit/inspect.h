#pragma once

#include <filesystem>

#include "onnxsplit/manifest.h"

namespace onnxsplit {

struct LayerSummary {
  std::string name;
  std::size_t nodes = 0;
  std::uint64_t weight_bytes = 0;
};

struct BlockSummary {
  std::string name;
  std::vector<LayerSummary> layers;
};

struct Inspection {
  std::string source;
  std::size_t nodes = 0;
  std::uint64_t weight_bytes = 0;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::string found_by;
  std::vector<BlockSummary> blocks;
  LayerSummary embeddings;         ///< all that runs before the first layer
  LayerSummary head;               ///< all that runs after the last
  std::vector<std::string> notes;  ///< what was passed over, and why
};

/// Describes a model, and the layers that `split` would find in it with the same settings.
ONNXSPLIT_API Inspection inspect(const std::filesystem::path& model, const Settings& settings = {},
                                 const Observer& observer = {});

ONNXSPLIT_API std::string to_json(const Inspection& inspection);

}  // namespace onnxsplit
