#pragma once

#include "verify/layer_findings.h"
#include "verify/layer_pairs.h"

namespace onnxsplit {

/// Runs the model and its shards, as one model, a layer at a time. `dims` are the sizes that are known.
class LayerTrial {
 public:
  LayerTrial(const Trial& trial, const Settings& settings, const DimSizes& dims);

  VerifyRun run(const FeedSource& feeds, LayerFindings& findings) const;

 private:
  /// What the two sides have computed, and still need.
  struct Values {
    RuntimeValues source;
    RuntimeValues copy;
  };

  void run_source(size_t index, RuntimeValues& values) const;
  void run_copy(const LayerPair& pair, Values& values, OpCounts& on_provider, LayerFindings& findings) const;
  void forget_after(size_t index, Values& values) const;
  [[nodiscard]] std::string extract_command(const LayerPair& pair) const;

  Trial trial_;
  Model copy_model_;
  ModelAnalysis source_;
  ModelAnalysis copy_;
  std::vector<LayerPair> pairs_;
  std::map<std::string, size_t> last_reader_in_source_;
  std::map<std::string, size_t> last_reader_in_copy_;
};

}  // namespace onnxsplit
