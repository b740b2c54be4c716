#pragma once

#include <set>

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// How a shard works shape operands out for itself.
struct Rebuilt {
  std::set<ValueId> values;  ///< those that it need no longer take
  std::set<NodeId> copied_nodes;
  std::vector<onnx::NodeProto> new_nodes;
};

/// Rebuilds those of a shard's `inputs` that are shape operands, as far as its other inputs allow.
/// `shapes` gives an inference that distrusts declarations; it is called only where copying will not do.
Rebuilt rebuild_shape_operands(const ModelAnalysis& analysis, const std::vector<ValueId>& inputs,
                               const std::function<const Inference&()>& shapes);

}  // namespace onnxsplit
