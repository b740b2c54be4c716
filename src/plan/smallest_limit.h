#pragma once

#include <functional>
#include <optional>
#include <string>

#include "plan/too_small.h"

namespace onnxsplit {

struct WorkingLimit {
  uint64_t limit = 0;
  bool is_smallest = true;  ///< one byte less does not work
  std::string obstacle;     ///< to the largest limit that is known not to work
};

/// Searches upward from a limit that has failed. `attempt` gives nothing if a limit works, as some limit
/// must.
WorkingLimit find_smallest_limit(uint64_t failed, const TooSmall& cause,
                                 const std::function<std::optional<TooSmall>(uint64_t)>& attempt);

}  // namespace onnxsplit
