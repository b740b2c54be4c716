#pragma once

#include "plan/assignments.h"

// One variant's cuts in another. Each of these throws a PlanError that says why the two cannot share them.
namespace onnxsplit {

/// A plan for `from`, in the names that `to` has.
Assignments translate_assignments(const ModelAnalysis& from, Assignments assignments,
                                  const ModelAnalysis& to);

Placement follow_placement(const ModelAnalysis& from, const Placement& placement, const ModelAnalysis& to,
                           const Observer& observer);

}  // namespace onnxsplit
