#pragma once

#include "onnxsplit/manifest.h"
#include "onnxsplit/verify.h"
#include "verify/compare.h"
#include "verify/reference.h"

namespace onnxsplit {

/// A model, and the shards that are held against it.
struct Trial {
  const Model& model;  ///< with its inputs fixed as they were for the split
  const std::vector<ShardSummary>& shards;
  fs::path folder;
  Tolerance tolerance;
  fs::path save_inputs;  ///< empty to save none
  const Observer& observer;
  bool is_model_edited = false;  ///< so that its file would not run in its place
  std::optional<Provider> provider;
};

/// A value that is missing does not match.
Difference compare_value(const std::string& name, const RuntimeValues& actual, const RuntimeValues& expected,
                         Tolerance tolerance);

/// Compares each of the model's outputs, and makes the first that differs the run's fault.
void judge_outputs(const Model& model, const RuntimeValues& actual, const RuntimeValues& expected,
                   Tolerance tolerance, VerifyRun& run);

/// Writes those of `values` that are named as a .npz file, and its folder if that is missing.
void save_values(const fs::path& file, const std::vector<std::string>& names, const RuntimeValues& values);

/// For a provider that took no node, so that all ran on the CPU.
[[noreturn]] void fail_on_idle_provider(const Provider& provider, const OpCounts& on_cpu);

}  // namespace onnxsplit
