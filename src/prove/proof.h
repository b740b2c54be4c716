#pragma once

#include "base/file.h"
#include "onnxsplit/manifest.h"
#include "onnxsplit/prove.h"

namespace onnxsplit {

/// Holds `source` against one file, with no conditions.
ProveReport prove_model(Model source, const fs::path& other, const Observer& observer);

/// Holds `source` against the shards of one variant. Its fixed inputs and sizes are the conditions of the
/// proof.
ProveReport prove_shards(Model source, const fs::path& folder, const Manifest& manifest,
                         const Variant& variant, const Observer& observer);

}  // namespace onnxsplit
