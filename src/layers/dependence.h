#pragma once

#include <span>

#include "model/flow.h"

namespace onnxsplit {

/// Whether any of the `later` steps reads, at any remove, from one of the `earlier`. Both are sorted.
bool depends_on(const Flow& flow, std::span<const StepId> later, std::span<const StepId> earlier);

}  // namespace onnxsplit
