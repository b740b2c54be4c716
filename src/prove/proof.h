#pragma once

#include <vector>

#include "base/file.h"
#include "onnxsplit/manifest.h"
#include "onnxsplit/prove.h"

namespace onnxsplit {

/// Holds `source` against `files`, which run in that order and pass tensors on by name. The fixed inputs and
/// the sizes in `settings` are the conditions of the proof.
ProveReport prove_chain(const fs::path& source, const std::vector<fs::path>& files, const Settings& settings,
                        const Observer& observer);

}  // namespace onnxsplit
