#pragma once

#include "prove/witnesses.h"

namespace onnxsplit::proof {

/// Throws a Fault if the other side declares, at any depth, an element type, a rank or a static size that no
/// witness confirms. A runtime refuses such an input, and may fold a false size into what it computes.
void require_true_types(const Numbers& other, Witnesses& witnesses);

}  // namespace onnxsplit::proof
