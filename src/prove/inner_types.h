#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "shapes/inference.h"

namespace onnxsplit::proof {

/// By name, in a model where no two values share one.
using TypesByName = absl::flat_hash_map<std::string, Type>;

/// What holds on every input for the values that subgraphs define, at any depth. `types` are the main
/// graph's.
TypesByName proven_inner_types(const Model& model, const std::vector<Type>& types);

/// The types of all values, at any depth, if what the model declares is true. A symbol is one size
/// throughout, and those that stand for unknown sizes start with `tag`.
TypesByName trusted_types(const Model& model, const std::string& tag);

}  // namespace onnxsplit::proof
