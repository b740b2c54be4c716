// Each failure says how much its obstacle needs, which is mostly the answer. It is too high where the
// obstacle is a weight that can be divided, and then we bisect.
#include "plan/smallest_limit.h"

#include <algorithm>

namespace onnxsplit {

WorkingLimit find_smallest_limit(uint64_t failed, const TooSmall& cause,
                                 const std::function<std::optional<TooSmall>(uint64_t)>& attempt) {
  WorkingLimit found{.limit = std::max(failed + 1, cause.needed), .obstacle = cause.obstacle};
  uint64_t needed = 0;
  const auto works = [&](uint64_t limit) {
    const std::optional<TooSmall> failure = attempt(limit);
    if (!failure) return true;

    if (failure->has_given_up)
      found.is_smallest = false;
    else
      found.obstacle = failure->obstacle;
    needed = failure->has_given_up ? 4 * limit : failure->needed;
    failed = limit;
    return false;
  };

  for (uint64_t stride = 1; !works(found.limit); stride *= 4)
    found.limit = std::max(found.limit + stride, needed);

  for (uint64_t next = found.limit - 1; found.is_smallest && next > failed;
       next = failed + ((found.limit - failed) / 2))
    if (works(next)) found.limit = next;
  return found;
}

}  // namespace onnxsplit
