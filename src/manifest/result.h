#pragma once

#include "plan/plan.h"
#include "write/layout.h"

namespace onnxsplit {

/// All that a split writes, with every byte settled.
struct Result {
  Manifest manifest;
  std::vector<OutputFile> files;
};

Result lay_out_result(const ModelAnalysis& analysis, const Plan& plan, const Layouter& layouter,
                      const Settings& settings);

}  // namespace onnxsplit
