#pragma once

#include "model/model.h"
#include "onnxsplit/split.h"

namespace onnxsplit {

/// The named workloads, each with the sizes that they share. If there are none, those sizes are one with no
/// name.
std::vector<NamedWorkload> listed_workloads(const Model& model, const SplitOptions& options);

}  // namespace onnxsplit
