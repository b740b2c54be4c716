#pragma once

#include "prove/numbers.h"

namespace onnxsplit::proof {

/// Numbers every value of both sides, which `numbering` must name and have no numbers for yet.
void number_values(NumberTable& table, Numbering& numbering);

}  // namespace onnxsplit::proof
