#pragma once

#include <filesystem>

#include "onnxsplit/common.h"

namespace onnxsplit {

struct VerifyOptions {
  std::vector<std::filesystem::path> inputs;  ///< a .npz file for each run; with none, inputs are made up
  DimSizes dims;                              ///< sizes for the made-up inputs
  std::filesystem::path save_inputs;          ///< a folder for what each shard was fed
};

struct OutputComparison {
  std::string name;
  bool matches = false;
  double max_error = 0;  ///< infinite where a type, a shape or a NaN differs
};

struct VerifyRun {
  std::string inputs;  ///< the file, or the sizes that were made up
  std::vector<OutputComparison> outputs;
  std::string fault;  ///< empty if the shards gave the model's results
  std::optional<std::size_t> first_wrong_shard;
};

struct VerifyReport {
  bool ok = false;
  std::string runtime_version;
  double tolerance = 0;  ///< as a share of an output's largest value; 0 is bit for bit
  std::vector<VerifyRun> runs;
};

/// Runs `model` and the chain of shards in `folder` in ONNX Runtime, and compares every output.
ONNXSPLIT_API VerifyReport verify(const std::filesystem::path& model, const std::filesystem::path& folder,
                                  const VerifyOptions& options = {}, const Observer& observer = {});

ONNXSPLIT_API std::string to_json(const VerifyReport& report);

}  // namespace onnxsplit
