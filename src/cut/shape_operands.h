#pragma once

#include <set>
#include <vector>

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// How a shard works shape operands out for itself.
struct Rebuilt {
  std::set<ValueId> values;           ///< those that it need no longer take
  std::set<ValueId> measured_inputs;  ///< inputs of the model that it must take instead
  std::set<NodeId> copied_nodes;
  std::vector<onnx::NodeProto> new_nodes;
};

/// What the parts of one model are rebuilt from.
struct SizeSources {
  const ModelAnalysis& analysis;
  /// By step: it runs where the plan puts it, and what it makes is not rebuilt.
  std::vector<bool> is_pinned = std::vector<bool>(analysis.flow.steps.size());
};

/// Rebuilds those of a shard's sorted `inputs` that are shape operands, as far as its other inputs and those
/// of the model allow.
Rebuilt rebuild_shape_operands(const SizeSources& sources, const std::vector<ValueId>& inputs);

}  // namespace onnxsplit
