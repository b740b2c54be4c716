#pragma once

#include "onnxsplit/split.h"
#include "plan/cut_points.h"

// Each of these gives the position in the timeline at which each shard starts.
namespace onnxsplit {

/// The timeline as one range, or with its embeddings and its head apart.
struct Parts {
  std::optional<StepRange> embeddings;
  StepRange body;
  std::optional<StepRange> head;
};

Parts separate_parts(const ModelAnalysis& analysis, const SplitOptions& options);

Positions cut_by_count(const ModelAnalysis& analysis, const Parts& parts, size_t count, Balance balance,
                       const Observer& observer);

}  // namespace onnxsplit
