#pragma once

#include "analysis/model_analysis.h"
#include "onnxsplit/split.h"

namespace onnxsplit {

/// The named workloads, each with the sizes that they share. If there are none, those sizes are one with no
/// name.
std::vector<NamedWorkload> listed_workloads(const Model& model, const SplitOptions& options);

/// The workloads of a stored plan, at the sizes that one `given` without a name changes. Named ones replace
/// them. Throws a PlanError if they `are_limits`, and a dimension has another name now.
std::vector<NamedWorkload> repeat_workloads(const ModelAnalysis& analysis, std::vector<NamedWorkload> stored,
                                            std::vector<NamedWorkload> given, bool are_limits);

}  // namespace onnxsplit
