#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>
#include <optional>

#include "cut/shape_operands.h"

namespace onnxsplit {

/// What one shard, or an extracted part, holds, takes and gives.
struct Shard {
  std::vector<StepId> steps;  ///< those that the plan gives it
  /// New nodes that work shape operands out from the shard's inputs. They run first.
  std::vector<onnx::NodeProto> rebuilt;
  std::vector<NodeId> nodes;  ///< in topological order, copies of constant nodes included
  std::vector<ValueId> initializers;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  uint64_t weight_bytes = 0;
};

/// Walks back from a part's outputs to the nodes, weights and inputs that it needs.
class Collector {
 public:
  /// Whether the part takes a value as an input. `reader` is kNone for one of its outputs.
  using IsTaken = std::function<bool(ValueId value, NodeId reader)>;

  Collector(const ModelAnalysis& analysis, IsTaken is_taken, Shard& part);

  /// Whether the part so far takes or computes a value.
  [[nodiscard]] bool has(ValueId id) const { return seen_.contains(id); }
  /// Has the part compute those of its inputs that are shape operands, as far as it can, and sorts its lists.
  void rebuild_sizes(const SizeSources& sources);

 private:
  void collect(const std::vector<ValueId>& values);

  const ModelAnalysis& analysis_;
  IsTaken is_taken_;
  Shard& part_;
  absl::flat_hash_set<ValueId> seen_;  // a set, so that the work follows the part: a search builds many
};

}  // namespace onnxsplit
