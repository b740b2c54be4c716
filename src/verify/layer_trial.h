#pragma once

#include "verify/layer_findings.h"
#include "verify/layer_pairs.h"

namespace onnxsplit {

/// Runs the model and `copy`, which is its shards as one model, a layer at a time. `dims` are the known
/// sizes.
class LayerTrial {
 public:
  LayerTrial(const Trial& trial, Model copy, const Settings& settings, const DimSizes& dims);

  VerifyRun run(const FeedSource& feeds, LayerFindings& findings) const;

 private:
  /// What the two sides have computed, and still need.
  struct Values {
    RuntimeValues source;
    RuntimeValues copy;
  };

  /// What one layer of the copy gave, and what it was fed on its own.
  struct LayerRun {
    LayerComparison figures;
    RuntimeValues inputs;
    bool is_on_provider = false;
  };

  void run_source(size_t index, RuntimeValues& values) const;
  LayerRun run_copy(const LayerPair& pair, Values& values) const;
  void forget_after(size_t index, Values& values) const;
  void keep_worst(const LayerPair& pair, RuntimeValues inputs, const RuntimeValues& feed,
                  LayerFindings& findings) const;

  Trial trial_;
  Model copy_model_;
  ModelAnalysis source_;
  ModelAnalysis copy_;
  std::vector<LayerPair> pairs_;
  std::map<std::string, size_t> last_reader_in_source_;
  std::map<std::string, size_t> last_reader_in_copy_;
};

}  // namespace onnxsplit
