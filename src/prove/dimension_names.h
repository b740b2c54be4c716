#pragma once

#include "prove/witnesses.h"

namespace onnxsplit::proof {

/// Throws a Fault if a file of the other side gives one name to two axes that no witness shows to be equal.
void require_true_names(const Numbers& other, Witnesses& witnesses);

}  // namespace onnxsplit::proof
