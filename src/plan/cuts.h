#pragma once

#include <functional>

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

/// The starts of the body's shards, joined by those of the parts that are set apart.
Positions with_parts(Positions starts, const Parts& parts);

/// The start of the body, and the places between its sections. Also those between the matrices of a section
/// that `is_heavy`, or that holds a heavy branch.
Positions places_outside_layers(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                                const std::function<bool(const StepRange&)>& is_heavy);

/// The start of the body, and each place in it with known types; or each place at all, if those are fewer
/// than `count`. Throws a PlanError if these are too.
Positions places_anywhere(const ModelAnalysis& analysis, const CutPoints& points, const StepRange& body,
                          size_t count);

/// For the balances that need no workload: by layers, and by bytes.
Positions cut_by_count(const ModelAnalysis& analysis, const Parts& parts, size_t count, Balance balance,
                       const Observer& observer);

}  // namespace onnxsplit
