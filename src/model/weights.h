#pragma once

#include "model/model.h"
#include "model/wire_reader.h"

namespace onnxsplit {

/// Checks each tensor of a freshly parsed model against its dims and its file. Small ones end up inline,
/// where inference and runtimes read them; large ones end up as payloads.
void locate_weights(Model& model, const SourceFile& file, const SkippedFields& skipped);

/// Finds the files that the nodes of an indexed model name, under the same rules as its data files.
void locate_side_files(Model& model, const SourceFile& file);

}  // namespace onnxsplit
