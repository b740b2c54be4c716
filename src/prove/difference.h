#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "prove/numbers.h"

namespace onnxsplit::proof {

/// A value of the source and one of the other side, by their names in the flat models.
using NamePair = std::pair<std::string_view, std::string_view>;

/// Throws a Fault for the first cause, which holds the later ones, unless each pair has one number.
void require_equal(const NumberTable& table, WeightClasses& classes, const Numbering& numbering,
                   const std::vector<NamePair>& pairs);

}  // namespace onnxsplit::proof
