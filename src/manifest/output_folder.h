#pragma once

#include "manifest/result.h"

namespace onnxsplit {

/// Replaces the result in `folder` by this one. Whatever happens, the folder then holds the earlier result
/// whole, the new one whole, or no manifest.
void publish_result(const WeightStore& sources, std::vector<OutputFile> files, const Manifest& manifest,
                    const fs::path& folder, const Observer& observer);

}  // namespace onnxsplit
