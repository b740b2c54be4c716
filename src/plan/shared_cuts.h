#pragma once

#include "plan/assignments.h"

// One variant's cuts in another.
namespace onnxsplit {

/// By position in the timeline of `first`, and for its end: the same place in that of `other`. Where that has
/// none, `first` may no longer be cut.
Positions share_places(ModelAnalysis& first, const ModelAnalysis& other);

// These throw a PlanError that says why the two cannot share their cuts.
void require_same_layers(const ModelAnalysis& from, const ModelAnalysis& to);
Placement follow_placement(const ModelAnalysis& from, const Placement& placement, const ModelAnalysis& to,
                           const Observer& observer);

/// For a list of ops, where folding may have left each variant other steps, and so other layers.
Placement follow_by_names(const ModelAnalysis& from, const Placement& placement, const ModelAnalysis& to);

}  // namespace onnxsplit
