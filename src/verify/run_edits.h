#pragma once

#include <set>
#include <unordered_map>

#include "model/model.h"
#include "verify/runtime.h"

namespace onnxsplit {

/// What verify changes in a model, in memory only, so that right shards give its results bit for bit.
struct RunEdits {
  /// 16-bit tensors that the runtime is to round to their type.
  std::set<std::string> rounded;
  /// The shard that makes each tensor. A node is spared the rounding of a tensor from its own shard.
  std::unordered_map<std::string, size_t> shard_of;
  /// Give each random op that has no seed one that does not depend on its place in the graph.
  bool seeds_noise = false;
  std::vector<std::string> more_outputs;
  bool is_edited_already = false;

  [[nodiscard]] bool empty() const {
    return rounded.empty() && !seeds_noise && more_outputs.empty() && !is_edited_already;
  }
};

/// Whether a random op, at any depth, has no seed.
bool has_unseeded_noise(const Model& model);

/// The float16 and bfloat16 tensors that the nodes of the main graph make.
std::set<std::string> half_tensors(const Model& model);

Session open_edited(const Model& model, const RunEdits& edits, const Hardware& hardware);

}  // namespace onnxsplit
