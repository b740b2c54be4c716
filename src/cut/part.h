#pragma once

#include "cut/collector.h"

namespace onnxsplit {

struct PartEdges {
  std::vector<ValueId> from;     ///< inputs of the part, in this order, whether it reads them or not
  std::vector<ValueId> offered;  ///< inputs only if the part reads them
  std::vector<ValueId> to;       ///< if empty, the model's outputs
};

/// What lies between some tensors and others. Its inputs are also those of the model that it still needs.
/// Throws a PlanError, which names the tensor and its reader, if the starting tensors leave a hole.
Shard select_part(const ModelAnalysis& analysis, const PartEdges& edges, const Observer& observer);

}  // namespace onnxsplit
