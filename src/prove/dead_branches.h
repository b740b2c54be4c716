#pragma once

#include <string>
#include <vector>

#include "prove/numbers.h"

namespace onnxsplit::proof {

std::vector<Branch> list_branches(const FlatModel& flat);

/// Throws a Fault unless each branch of the other side that never runs is also one of the source's.
void require_same_dead_branches(NumberTable& table, const Numbering& numbering,
                                const std::vector<Branch>& of_source, const std::vector<Branch>& of_other);

}  // namespace onnxsplit::proof
