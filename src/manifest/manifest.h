#pragma once

#include "base/file.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

inline constexpr const char* kManifestName = "manifest.json";

/// Each set of shards that a manifest lists: its variants, or its own shards under no name.
std::vector<Variant> variants_of(const Manifest& manifest);

}  // namespace onnxsplit
