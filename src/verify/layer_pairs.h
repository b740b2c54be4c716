#pragma once

#include "cut/collector.h"

namespace onnxsplit {

/// One tensor, as a layer of each side gives it.
struct TwinNames {
  std::string source;
  std::string copy;
};

/// One layer as a part of the source, and as a part of its changed copy.
struct LayerPair {
  std::string name;
  Shard source;
  Shard copy;
  std::vector<TwinNames> compared;
  std::map<std::string, TwinNames> fed;  ///< by input of the copy's part
};

enum class LayerStart : uint8_t {
  /// A layer takes floats, so that a bad scale shows only in the layer that has it.
  kBehindQuantizing,
  /// It quantizes its inputs itself, since a device runs an op in integers only between such nodes.
  kBeforeQuantizing,
};

/// In running order. Layers between which no tensor can be paired are joined, with a warning.
std::vector<LayerPair> pair_layers(const ModelAnalysis& source, const ModelAnalysis& copy, LayerStart start,
                                   const Observer& observer);

}  // namespace onnxsplit
