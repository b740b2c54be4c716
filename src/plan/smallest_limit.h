#pragma once

#include <exception>
#include <functional>
#include <string>

#include "plan/size_limit.h"

namespace onnxsplit {

/// Finding out whether a limit works would take too long.
struct TooMuchWork : std::exception {};

struct WorkingLimit {
  uint64_t limit = 0;
  bool is_smallest = true;  ///< one byte less does not work
  std::string obstacle;     ///< to the largest limit that is known not to work
};

/// Searches upward from a limit that failed with `error`. `attempt` returns if a limit works, and else throws
/// a LimitTooSmall or a TooMuchWork. Some limit must work.
WorkingLimit find_smallest_limit(uint64_t failed, const LimitTooSmall& error,
                                 const std::function<void(uint64_t)>& attempt);

}  // namespace onnxsplit
