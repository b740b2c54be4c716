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

/// A place where more tensors than this cross, or than this would have to be named, is not listed.
inline constexpr std::size_t kMostListedTensors = 100;

/// A place where the model can be cut.
struct CutSummary {
  std::string cut_at;  ///< the value for --cut-at that cuts there
  std::string before;  ///< the layer, or "head", that starts there; empty inside one
  std::vector<Tensor> crossing;
  std::uint64_t crossing_bytes = 0;
  // Of all that runs before it.
  std::uint64_t weight_bytes = 0;
  std::uint64_t flops = 0;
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
  // Only where the options ask for cuts or give a workload.
  std::optional<DimSizes> workload;  ///< every symbol's size, defaults included
  std::uint64_t flops = 0;
  std::uint64_t peak_bytes = 0;
  std::optional<std::vector<CutSummary>> cuts;
  std::size_t cuts_left_out = 0;  ///< the places that are too wide to be listed
  OpCounts ops;
};

struct InspectOptions {
  bool cuts = false;  ///< list every place where the model can be cut
  DimSizes workload;  ///< the sizes at which costs are counted
};

/// Describes a model, and the layers that `split` would find in it with the same settings.
ONNXSPLIT_API Inspection inspect(const std::filesystem::path& model, const Settings& settings = {},
                                 const Observer& observer = {}, const InspectOptions& options = {});

ONNXSPLIT_API std::string to_json(const Inspection& inspection);

}  // namespace onnxsplit
