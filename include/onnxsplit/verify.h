#pragma once

#include <filesystem>

#include "onnxsplit/common.h"

namespace onnxsplit {

struct VerifyOptions {
  std::vector<std::filesystem::path>
      inputs;                         ///< .npz files or folders of them; with none, inputs are made up
  DimSizes dims;                      ///< sizes for the made-up inputs
  std::filesystem::path save_inputs;  ///< a folder for what each shard was fed
  /// For shards that were changed on purpose: a value may be off by `atol + rtol * abs(expected)`.
  double rtol = 0;
  double atol = 0;
  std::optional<std::string> provider;  ///< where the shards run, as in "QNN:backend_type=htp"
  bool layers = false;                  ///< compare layer by layer
};

struct OutputComparison {
  std::string name;
  bool matches = false;
  double max_error = 0;    ///< infinite where a type, a shape or a NaN differs
  bool has_values = true;  ///< false if the model's is empty or all NaN, so that a match proves nothing
};

struct ShardRun {
  std::string file;
  double seconds = 0;  ///< of one run, without loading
  // Only with a provider: the nodes that it took, and those that it left to the CPU.
  OpCounts on_provider;
  OpCounts on_cpu;
};

/// The ratio of signal to noise where there is no noise. Its negative stands for a NaN or another shape.
inline constexpr double kHighestSnrDb = 200;

/// Each figure is that of the worst tensor that the layer gives, in the worst run.
struct LayerComparison {
  std::string name;
  double snr_db = kHighestSnrDb;      ///< after all earlier layers
  double own_snr_db = kHighestSnrDb;  ///< alone, fed the source's tensors
  double max_error = 0;               ///< alone too
  OpCounts on_cpu;                    ///< only with a provider
};

struct VerifyRun {
  std::string inputs;  ///< the file, or the sizes that were made up
  std::vector<OutputComparison> outputs;
  std::string fault;  ///< empty if the shards gave the model's results
  std::optional<std::size_t> first_wrong_shard;
  std::string variant;           ///< empty if the shards have no variants
  std::vector<ShardRun> shards;  ///< empty with `layers`
};

struct VerifyReport {
  bool ok = false;
  std::string runtime_version;
  double tolerance = 0;  ///< always 0; see `rtol` and `atol`
  std::vector<VerifyRun> runs;
  double rtol = 0;  ///< as in the options; with both at 0, the comparison was bit for bit
  double atol = 0;
  std::string provider;  ///< its name; empty for the CPU

  // Only with `layers`.
  std::vector<LayerComparison> layers;
  std::string worst_layer;      ///< by `own_snr_db`; empty if no layer has any noise
  std::string extract_command;  ///< a command line that writes that layer as a model
};

/// Runs `model` and the chain of shards in `folder` in ONNX Runtime, and compares every output.
/// In place of a folder it takes one other model, such as the shards merged again, or with a provider an
/// empty path, for the model itself.
ONNXSPLIT_API VerifyReport verify(const std::filesystem::path& model, const std::filesystem::path& folder,
                                  const VerifyOptions& options = {}, const Observer& observer = {});

ONNXSPLIT_API std::string to_json(const VerifyReport& report);

}  // namespace onnxsplit
