#pragma once

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// Replaces each If whose condition is known, given these sizes, by the branch that it takes.
/// Returns whether there was one.
bool inline_decided_ifs(Model& model, const DimSizes& dims, const Observer& observer = {});

}  // namespace onnxsplit
