#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// Counts each file of a result as a source, so that nothing that we write can replace it.
void protect_result(const fs::path& folder, const Manifest& manifest, WeightStore& weights);

/// Does that if the manifest beside a model lists it as a shard, and returns whether it does.
bool protect_result_of(const Model& model);

}  // namespace onnxsplit
