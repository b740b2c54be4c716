#pragma once

#include <optional>
#include <vector>

#include "plan/partition.h"

namespace onnxsplit {

/// What takes one part. Its time is the part's load over its speed.
struct Stage {
  double speed = 1;
  const Reach* fits = nullptr;  ///< where its memory lets it stop; null for anywhere
};

/// The partition whose slowest stage is as fast as can be, and whose others are about as even as can be.
/// Nothing if no partition fits the stages. `delays` is by segment, or empty: the time that a part which
/// starts there takes beside its load. With those, the others are not made even, as that could only add to
/// the delays.
std::optional<Partition> balanced_partition(const PartitionProblem& problem, const std::vector<Stage>& stages,
                                            const std::vector<double>& delays = {});

}  // namespace onnxsplit
