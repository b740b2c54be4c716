#pragma once

#include "onnxsplit/inspect.h"

namespace onnxsplit::cli {

/// Prints the places of `inspect --cuts`: a table of the best, or all with their tensors.
void print_cuts(const Inspection& model, bool shows_all);

}  // namespace onnxsplit::cli
