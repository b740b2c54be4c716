#pragma once

#include "onnxsplit/manifest.h"
#include "write/file_layout.h"

namespace onnxsplit {

/// Replaces the result in `folder` by these files and their manifest. Whatever happens, the folder then
/// holds the earlier result whole, the new one whole, or no manifest.
void publish_result(const Model& model, std::vector<OutputFile> files, const Manifest& manifest,
                    const fs::path& folder, unsigned jobs, const Observer& observer);

/// Writes files into `folder` under temporary names, and renames them once all are whole, the first one last.
void publish_files(const Model& model, const std::vector<OutputFile>& files, const fs::path& folder,
                   const Observer& observer);

/// Throws a FileError if `path` is the model's own file or one of its data files.
void require_not_source(const Model& model, const fs::path& path);

}  // namespace onnxsplit
