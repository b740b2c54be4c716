#pragma once

#include <map>

#include "model/model.h"

namespace onnxsplit {

/// Declares the edges of an extracted part with these types, and its other outputs with what follows from
/// them. Throws a PlanError for a type that the part cannot take or give.
void override_types(Model& part, const std::map<std::string, onnx::TypeProto>& types);

}  // namespace onnxsplit
