#pragma once

#include "onnxsplit/common.h"
#include "write/model_files.h"

namespace onnxsplit {

/// Writes one model, and the files that it needs, into `folder`.
void publish_model(const WeightStore& sources, ModelFiles model, const fs::path& folder,
                   const Observer& observer);

}  // namespace onnxsplit
