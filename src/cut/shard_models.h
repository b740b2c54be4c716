#pragma once

#include <set>

#include "cut/shards.h"

namespace onnxsplit {

/// Turns the shards of a plan into models that are ready to be written.
class ShardCutter {
 public:
  explicit ShardCutter(const ModelAnalysis& analysis, Observer observer = {});

  /// One shard, without a look at the others. Among them it can only get smaller.
  [[nodiscard]] Model cut(const Shard& shard, size_t index) const;

  [[nodiscard]] std::vector<Model> cut(const std::vector<Shard>& shards) const;

 private:
  /// Adds to `opened` the inputs that it had to declare without their fixed sizes.
  Model cut(const Shard& shard, size_t index, std::set<std::string>& opened) const;
  void name_apart(Model& model, const Shard& shard, size_t index) const;

  const ModelAnalysis& analysis_;
  Observer observer_;
  std::vector<StepId> home_;  // by node: the step whose shard keeps the node's names
};

}  // namespace onnxsplit
