#pragma once

#include "verify/trial.h"

namespace onnxsplit {

/// Runs the whole model and then each shard in turn on one feed, and compares the outputs.
VerifyRun compare_with_chain(const Trial& trial, const FeedSource& feeds);

}  // namespace onnxsplit
