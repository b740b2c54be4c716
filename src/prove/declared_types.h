#pragma once

#include "prove/conditions.h"
#include "prove/numbering.h"

namespace onnxsplit::proof {

/// Throws a Fault if the other side declares a type that its value does not always have. A runtime refuses
/// such an input, and may fold a false size into what it computes.
void require_true_declarations(const Numbering& numbering, const Conditions& conditions);

}  // namespace onnxsplit::proof
