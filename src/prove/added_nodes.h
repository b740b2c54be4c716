#pragma once

#include "prove/numbers.h"

namespace onnxsplit::proof {

/// Throws a Fault if the other side has a node that might fail on an input on which the source runs.
void require_no_added_risk(const NumberTable& table, const Numbering& numbering);

}  // namespace onnxsplit::proof
