#pragma once

#include "offload/alternation.h"

namespace onnxsplit {

/// Linked tasks that have no work for the device, nor any after them; or else none before them.
struct LooseEnd {
  bool is_after = false;
  Ids tasks;
  Ids neighbours;
};

std::vector<LooseEnd> find_loose_ends(const OffloadProblem& problem);

}  // namespace onnxsplit
