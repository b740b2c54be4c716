#pragma once

#include <map>

#include "cut/part.h"

namespace onnxsplit {

/// The edges of a part, as a user named them.
struct NamedEdges {
  PartEdges edges;
  std::map<std::string, onnx::TypeProto> types;  ///< those given as in `name:float[1, 3]`, by tensor
};

NamedEdges find_edges(const ModelAnalysis& analysis, const std::vector<std::string>& from,
                      const std::vector<std::string>& to);

/// An edge with no element type is a PlanError, and one with no rank is a warning.
void require_typed_edges(const Model& part, const Observer& observer);

/// Throws a PlanError for a name that the part lacks, and for a new one that is taken.
void rename_tensors(Model& part, const std::map<std::string, std::string>& renames);

}  // namespace onnxsplit
