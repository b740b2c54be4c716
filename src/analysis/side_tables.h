#pragma once

#include <vector>

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// By step: whether it works out a mask, a position table or the like, or measures one: a shard may as well
/// do that again. Such a step reads only others of its kind, shape operands and inputs of the model.
std::vector<bool> find_side_tables(const ModelAnalysis& analysis);

}  // namespace onnxsplit
