#pragma once

#include <functional>

#include "plan/workload_costs.h"

namespace onnxsplit {

/// One variant of the model, which the plan must fit. A search cuts the first one's timeline, and asks each
/// what those cuts would cost it.
struct Scenario {
  std::string variant;
  ShardBuilder builder;
  /// By position in the first one's timeline, and for its end: the same place in this one's.
  std::span<const size_t> places;
  /// Lays out a shard that would have this index, and gives its bytes on disk.
  std::function<uint64_t(const Shard& shard, size_t index)> measure;
  bool embeds_weights = false;
  Workloads costs;  ///< empty unless the options call for costs

  [[nodiscard]] const ModelAnalysis& analysis() const { return builder.analysis(); }
  [[nodiscard]] StepRange own(const StepRange& range) const {
    return {.begin = places[range.begin], .end = places[range.end]};
  }
  [[nodiscard]] Positions own(Positions positions) const {
    for (size_t& position : positions) position = places[position];
    return positions;
  }
};

using Scenarios = std::span<Scenario>;

}  // namespace onnxsplit
