#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// A manifest whose one shard is the model at `path`, which stands in for `source`. Its `dims` are the
/// symbols of the source's inputs that this model has sizes for.
Manifest as_single_shard(const fs::path& path, const Model& source);

}  // namespace onnxsplit
