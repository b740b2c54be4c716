#pragma once

#include "model/model.h"
#include "onnxsplit/manifest.h"
#include "onnxsplit/verify.h"
#include "verify/runtime.h"

namespace onnxsplit {

struct Trial {
  const Model& model;  ///< with its inputs fixed as they were for the split
  const Manifest& manifest;
  fs::path folder;
  double tolerance = 0;
  fs::path save_inputs;  ///< empty to save none
};

/// Runs the whole model and then each shard in turn on one feed, and compares the outputs.
VerifyRun compare_with_chain(const Trial& trial, const Feed& feed);

}  // namespace onnxsplit
