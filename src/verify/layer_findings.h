#pragma once

#include "verify/trial.h"

namespace onnxsplit {

/// The figures of each layer, over all runs so far.
class LayerFindings {
 public:
  /// Returns whether this is the worst that any layer has been on its own.
  bool add(const LayerComparison& layer);
  /// Notes the layer that `add` has just found the worst, with what it was fed.
  void keep_worst(std::string extract_command, RuntimeValues inputs);

  /// With a folder in `save_inputs`, it writes the worst layer's inputs there.
  void report(const fs::path& save_inputs, VerifyReport& report) const;

 private:
  std::vector<LayerComparison> layers_;
  std::map<std::string, size_t> index_of_;
  LayerComparison worst_;
  std::string extract_command_;
  RuntimeValues worst_inputs_;
};

}  // namespace onnxsplit
