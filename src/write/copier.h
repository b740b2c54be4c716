#pragma once

#include "onnxsplit/common.h"
#include "write/file_layout.h"

namespace onnxsplit {

/// Writes new files into `folder`, on several threads.
void write_files(const std::vector<OutputFile>& files, const fs::path& folder, const Observer& observer);

}  // namespace onnxsplit
