#pragma once

#include "cut/part.h"
#include "verify/trial.h"

namespace onnxsplit {

/// A line for a POSIX shell that writes a part of `copy`, which is the trial's shards as one model. It is no
/// message, so it has flags for every front end.
std::string extract_command(const Trial& trial, const ModelAnalysis& copy, const PartEdges& edges);

}  // namespace onnxsplit
