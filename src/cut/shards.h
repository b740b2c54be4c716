#pragma once

#include "cut/collector.h"

namespace onnxsplit {

class ShardBuilder {
 public:
  /// With `recomputes`, each shard works masks and position tables out for itself.
  explicit ShardBuilder(const ModelAnalysis& analysis, bool recomputes = false);

  [[nodiscard]] const ModelAnalysis& analysis() const { return analysis_; }
  /// By step: each shard that reads it gets a copy.
  [[nodiscard]] const std::vector<bool>& is_recomputed() const { return is_recomputed_; }

  /// From now on each step runs just where the plan puts it, even one that only computes a size.
  void pin_all();

  /// The shards for a shard index by step. Each index up to `count` must have a step.
  std::vector<Shard> build(const std::vector<uint32_t>& shard_of, size_t count);
  /// The shards that start at these positions of the timeline.
  std::vector<Shard> build(const Positions& starts);
  /// One shard, without a look at the others: they may or may not need its shape operands.
  Shard build_alone(const StepRange& range, bool gives_operands);

  /// The same for any steps, once all are pinned.
  Shard build_of(std::span<const StepId> steps);

 private:
  std::vector<Shard> build_once(const std::vector<uint32_t>& shard_of, size_t count);
  bool pin_work_of(const Shard& idle, const std::vector<Shard>& shards,
                   const std::vector<uint32_t>& shard_of);
  Shard gather(std::span<const StepId> planned, std::span<const StepId> running, std::vector<ValueId> outputs,
               bool is_last);

  const ModelAnalysis& analysis_;
  SizeSources sources_;
  std::vector<bool> is_recomputed_;
  bool pins_all_ = false;
};

/// Throws a PlanError, which names the op to blame, if the type of something that crosses a cut is unknown.
void require_typed_cuts(const ModelAnalysis& analysis, const std::vector<Shard>& shards);

}  // namespace onnxsplit
