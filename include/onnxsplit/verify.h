#pragma once

#include <filesystem>

#include "onnxsplit/common.h"

namespace onnxsplit {

struct VerifyOptions {
  std::vector<std::filesystem::path> inputs;  ///< a .npz file for each run; with none, inputs are made up
  DimSizes dims;                              ///< sizes for the made-up inputs
  std::filesystem::path save_inputs;          ///< a folder for what each shard was fed
  /// For shards that were changed on purpose: a value may be off by `atol + rtol * abs(expected)`.
  double rtol = 0;
  double atol = 0;
};

struct OutputComparison {
  std::string name;
  bool matches = false;
  double max_error = 0;    ///< infinite where a type, a shape or a NaN differs
  bool has_values = true;  ///< false if the model's is empty or all NaN, so that a match proves nothing
};

struct VerifyRun {
  std::string inputs;  ///< the file, or the sizes that were made up
  std::vector<OutputComparison> outputs;
  std::string fault;  ///< empty if the shards gave the model's results
  std::optional<std::size_t> first_wrong_shard;
  std::string variant;  ///< empty if the shards have no variants
};

struct VerifyReport {
  bool ok = false;
  std::string runtime_version;
  double tolerance = 0;  ///< always 0; see `rtol` and `atol`
  std::vector<VerifyRun> runs;
  double rtol = 0;  ///< as in the options; with both at 0, the comparison was bit for bit
  double atol = 0;
};

/// Runs `model` and the chain of shards in `folder` in ONNX Runtime, and compares every output.
/// In place of a folder it takes one other model, such as the shards merged again.
ONNXSPLIT_API VerifyReport verify(const std::filesystem::path& model, const std::filesystem::path& folder,
                                  const VerifyOptions& options = {}, const Observer& observer = {});

ONNXSPLIT_API std::string to_json(const VerifyReport& report);

}  // namespace onnxsplit
