#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "prove/flat_model.h"
#include "prove/inner_types.h"

namespace onnxsplit::proof {

/// A branch of an If, as it was before a known condition took it out of the flat model.
struct Branch {
  Origin place;                       ///< of the If
  std::string condition;              ///< its name in the flat model
  std::string first_value;            ///< that the branch computes
  std::string form;                   ///< its nodes and declarations, with no names
  std::vector<std::string> captured;  ///< in the order in which `form` counts them
};

/// What inference proves of a flat model.
struct Facts {
  std::vector<Type> types;  ///< by value of the main graph
  TypesByName inner_types;  ///< of the values of subgraphs
  /// Values whose element type and rank only the source's declarations give: by their names in the files,
  /// their names in the flat model.
  std::map<std::string_view, std::string> declared;
  std::vector<Branch> branches;  ///< all that the model had at first
};

/// The names that their files give the first outputs of a model's Ifs, at any depth.
std::set<std::string_view> names_of_ifs(const FlatModel& flat);

/// Replaces each If whose condition is known, at any depth, by its branch, and infers what is left.
/// Those that are named in `closed` stay.
Facts learn_source(FlatModel& source, const std::set<std::string_view>& closed);

/// Likewise. No declaration of these files is trusted. Where the source needed one, it is used for the value
/// of the same name here, so the facts hold only if the two are found to be the same value.
Facts learn_other(FlatModel& other, const FlatModel& source, const Facts& source_facts,
                  const std::set<std::string_view>& closed);

/// The elements of a small tensor of integers or bools, if each is a known expression.
std::optional<Shape> known_integers(const Type& type);

}  // namespace onnxsplit::proof
