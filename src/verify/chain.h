#pragma once

#include <set>

#include "model/model.h"
#include "onnxsplit/manifest.h"
#include "onnxsplit/verify.h"
#include "verify/runtime.h"

namespace onnxsplit {

/// As a share of a tensor's largest value.
inline constexpr double kRoundingTolerance = 2e-2;

/// A CPU computes chains of 16-bit ops in 32 bits, and a cut rounds. These values follow from such a cut.
std::set<std::string> rounded_values(const Model& model, const Manifest& manifest);

struct Trial {
  const Model& model;  ///< with its inputs fixed as they were for the split
  const Manifest& manifest;
  fs::path folder;
  const std::set<std::string>& rounded;
  fs::path save_inputs;  ///< empty to save none

  [[nodiscard]] double tolerance(const std::string& name) const {
    return rounded.contains(name) ? kRoundingTolerance : 0;
  }
};

/// Runs the whole model and then each shard in turn on one feed, and compares the outputs.
VerifyRun compare_with_chain(const Trial& trial, const Feed& feed);

}  // namespace onnxsplit
