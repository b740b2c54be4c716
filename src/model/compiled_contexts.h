#pragma once

#include "model/model.h"

namespace onnxsplit {

// An EPContext node stands for a part of a model that was compiled for an NPU. The compiled code is in the
// node or in a side file, and one node's code may hold that of others too.

/// The locations of the side files that a model's nodes name, each once.
std::vector<std::string> side_file_locations(const Model& model);

/// Throws a PlanError if `part` has a node whose code may be in a node of `whole` that it lacks.
void require_whole_contexts(const Model& whole, const Model& part, std::string_view part_name);

}  // namespace onnxsplit
