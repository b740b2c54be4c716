#pragma once

#include <functional>

#include "plan/size_limit.h"

namespace onnxsplit {

/// Steps that no cut can part, and the bytes on disk of a shard that holds just those.
struct Obstacle {
  StepRange range;
  uint64_t bytes = 0;
  size_t scenario = 0;
};

/// Says why steps that no cut can part take `bytes`, which is more than the limit.
TooSmall blame_steps(const ModelAnalysis& analysis, std::span<const StepId> steps, uint64_t bytes,
                     uint64_t limit);

/// Says why no plan fits. `met` is where the search gave up. `size_of` lays a range out as a shard.
TooSmall find_obstacles(const ModelAnalysis& analysis, uint64_t limit, const Obstacle& met,
                        const std::function<uint64_t(const StepRange&)>& size_of);

}  // namespace onnxsplit
