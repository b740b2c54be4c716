#pragma once

#include "base/file.h"
#include "onnxsplit/check.h"

namespace onnxsplit {

/// Checks each shard in a folder, and that they fit each other and their manifest.
void check_folder(const fs::path& folder, CheckReport& report);

}  // namespace onnxsplit
