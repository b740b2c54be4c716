#pragma once

#include "model/flow.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// A layer, with the steps that the evidence puts in it.
struct Layer {
  std::string name;
  std::string block;
  std::vector<StepId> steps;
};

/// Which rules find the layers. A stored plan may name those that the first release found, so its rules stay.
/// They take counters for layers, miss Keras's numbering, and pass less evidence over.
enum class Edition : uint8_t { kFirst, kCurrent };

struct Layers {
  std::string found_by = "none";
  std::vector<Layer> list;  ///< in running order: no step reads from a later layer
  std::vector<std::string> notes;
  std::vector<std::string> given_blocks;  ///< those that the user named

  [[nodiscard]] std::vector<Block> blocks() const;
  [[nodiscard]] std::vector<std::string> names() const;
};

/// Tries node names, node metadata, weight names and the graph's structure, in that order.
/// If `blocks` are named, their children are the layers, and a name that matches nothing is an error.
Layers find_layers(const Model& model, const Flow& flow, const std::vector<std::string>& blocks,
                   Edition edition = Edition::kCurrent);

}  // namespace onnxsplit
