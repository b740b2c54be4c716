#pragma once

#include "model/tensors.h"

namespace onnxsplit {

struct TakenBranch {
  const onnx::NodeProto* node = nullptr;  ///< an If of the main graph
  const onnx::GraphProto* branch = nullptr;
};

/// Puts each branch in the place of its If. Names are kept unless they would clash.
void inline_branches(onnx::GraphProto& graph, const std::vector<TakenBranch>& taken);

}  // namespace onnxsplit
