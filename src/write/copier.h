#pragma once

#include "onnxsplit/common.h"
#include "write/file_layout.h"

namespace onnxsplit {

/// Writes new files into `folder`, on up to `jobs` threads; 0 picks a number for this machine.
void write_files(const std::vector<OutputFile>& files, const fs::path& folder, unsigned jobs,
                 const Observer& observer);

}  // namespace onnxsplit
