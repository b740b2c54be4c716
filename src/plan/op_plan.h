#pragma once

#include "offload/support.h"
#include "plan/assignments.h"
#include "plan/scenario.h"
#include "plan/too_small.h"

namespace onnxsplit {

/// Plans for a device that has only some ops, in one scenario.
class OpPlanner {
 public:
  OpPlanner(Scenario& scenario, const OpList& ops, const Observer& observer);

  /// Throws a PlanError that says why, if the device would get nothing.
  OrTooSmall<Placement> place(std::optional<size_t> most_shards, std::optional<uint64_t> max_size);

  /// Throws a PlanError if a shard of the device holds a step that it cannot run. If the placement does not
  /// say which shards those are, they are all that it can run and that have flops.
  void adopt(Placement& placement) const;

  [[nodiscard]] std::vector<OffDevice> explain(const Placement& placement) const;

 private:
  [[noreturn]] void fail_idle(const Placement& placement, std::optional<size_t> most_shards) const;
  OrTooSmall<Placement> limit_sizes(const Placement& placement, uint64_t limit);
  OrTooSmall<size_t> longest_piece(std::span<const StepId> steps, size_t index, uint64_t limit);

  Scenario& scenario_;
  const ModelAnalysis& analysis_;
  Support support_;
  std::vector<uint64_t> flops_;  // by step
};

}  // namespace onnxsplit
