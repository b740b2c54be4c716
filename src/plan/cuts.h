#pragma once

#include "onnxsplit/split.h"
#include "plan/cut_points.h"

// Each of these gives the position in the timeline at which each shard starts.
namespace onnxsplit {

/// The timeline as one stretch, or with its embeddings and its head apart.
struct Parts {
  std::optional<Stretch> embeddings;
  Stretch body;
  std::optional<Stretch> head;
};

Parts separate_parts(const Survey& survey, const SplitOptions& options);

Positions cut_by_count(const Survey& survey, const Parts& parts, size_t count, Balance balance,
                       const Observer& observer);
Positions cut_at_tensors(const Survey& survey, const Parts& parts, const std::vector<std::string>& tensors);

}  // namespace onnxsplit
