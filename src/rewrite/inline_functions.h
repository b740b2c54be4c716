#pragma once

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// Replaces the calls in the main graph by their functions' nodes, and the calls among those likewise.
/// Returns whether there was one to replace.
bool inline_functions(Model& model, const Observer& observer = {});

}  // namespace onnxsplit
