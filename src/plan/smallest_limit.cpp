// Each failure says how much its obstacle needs, which is mostly the answer. It is too high where the
// obstacle is a weight that can be divided, and then we bisect.
#include "plan/smallest_limit.h"

#include <algorithm>

namespace onnxsplit {

WorkingLimit find_smallest_limit(uint64_t failed, const LimitTooSmall& error,
                                 const std::function<void(uint64_t)>& attempt) {
  WorkingLimit found{.limit = std::max(failed + 1, error.needed), .obstacle = error.what()};
  uint64_t needed = 0;
  const auto works = [&](uint64_t limit) {
    try {
      attempt(limit);
      return true;
    } catch (const LimitTooSmall& failure) {
      found.obstacle = failure.what();
      needed = failure.needed;
    } catch (const TooMuchWork&) {
      found.is_smallest = false;
      needed = 4 * limit;
    }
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
