#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "prove/flat_model.h"
#include "shapes/type.h"

namespace onnxsplit::proof {

/// What inference proves of a flat model.
struct Facts {
  std::vector<Type> types;                                        ///< by value of the main graph
  absl::flat_hash_map<std::string, TensorProto> inner_constants;  ///< values of subgraphs, by name
  /// Values whose element type and rank only the source's declarations give: by their names in the files,
  /// their names in the flat model.
  std::map<std::string_view, std::string> declared;
};

/// Replaces each If whose condition is known, at any depth, by its branch, and infers what is left.
Facts learn_source(FlatModel& source);

/// Likewise. No declaration of these files is trusted. Where the source needed one, it is used for the value
/// of the same name here, so the facts hold only if the two are found to be the same value.
Facts learn_other(FlatModel& other, const FlatModel& source, const Facts& source_facts);

/// The elements of a small tensor of integers or bools, if each is a known expression.
std::optional<Shape> known_integers(const Type& type);

/// The same as a tensor, if each is a constant.
std::optional<TensorProto> known_constant(const Type& type);

}  // namespace onnxsplit::proof
