#pragma once

#include "onnxsplit/manifest.h"
#include "onnxsplit/verify.h"
#include "verify/compare.h"
#include "verify/reference.h"

namespace onnxsplit {

struct Trial {
  const Model& model;  ///< with its inputs fixed as they were for the split
  const std::vector<ShardSummary>& shards;
  fs::path folder;
  Tolerance tolerance;
  fs::path save_inputs;  ///< empty to save none
  const Observer& observer;
  bool is_model_edited = false;  ///< so that its file would not run in its place
};

/// Runs the whole model and then each shard in turn on one feed, and compares the outputs.
VerifyRun compare_with_chain(const Trial& trial, const FeedSource& feeds);

}  // namespace onnxsplit
