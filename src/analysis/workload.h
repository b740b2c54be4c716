#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// The sizes at which costs are counted.
struct Workload {
  DimSizes sizes;     ///< of every symbol of the inputs
  DimSizes defaults;  ///< those of them that nobody gave, and that the model leaves open
  Inference shapes;   ///< at these sizes
};

/// Gives a size to each symbol that `given` and the analysis leave open: a batch of 1, an empty cache, and a
/// short text or a usual image, as far as the model can run at those. Throws a PlanError, with the model's
/// own names, for a name that is none of them.
Workload complete_workload(const ModelAnalysis& analysis, const DimSizes& given);

/// "batch=1,length=128", as --workload takes it.
std::string describe_sizes(const DimSizes& sizes);

}  // namespace onnxsplit
