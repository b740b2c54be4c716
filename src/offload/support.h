#pragma once

#include "analysis/model_analysis.h"
#include "offload/op_list.h"

namespace onnxsplit {

/// Which steps a device can run, and what keeps the others off it.
struct Support {
  struct Cause {
    std::string name;    ///< an op type, a name from the list, or "open sizes after NonZero"
    std::string advice;  ///< what would remove it, as a clause
  };

  std::vector<Cause> causes;
  std::vector<uint32_t> cause_of;  ///< by step; kNone if the device can run it
  std::vector<uint32_t> group_of;  ///< by step: steps that no cut may part share a number, in running order
  size_t groups = 0;
};

Support find_support(const ModelAnalysis& analysis, const OpList& ops, const Observer& observer);

}  // namespace onnxsplit
