#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"
#include "onnxsplit/written_model.h"

namespace onnxsplit {

/// Throws a UsageError unless a model could be written under this name.
void require_file_name(const fs::path& output);

/// Writes a model and its data, or else nothing.
WrittenModel write_model(const Model& model, const fs::path& output, const Settings& settings,
                         const Observer& observer);

}  // namespace onnxsplit
