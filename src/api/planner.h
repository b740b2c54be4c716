#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "plan/plan.h"
#include "rewrite/divide.h"
#include "write/model_files.h"

namespace onnxsplit {

/// Rewrites and analyzes a model, and plans its split. Where a weight is too large for any plan, it divides
/// that weight and starts again.
class Planner {
 public:
  /// `model` has its inputs fixed already. The other arguments must outlive the planner.
  Planner(Model model, Settings settings, const Storage& storage, const Observer& observer);

  /// The plan is for the model of `analysis`, as that is afterwards.
  Plan plan(SplitOptions options, const std::optional<Assignments>& given);

  [[nodiscard]] const ModelAnalysis& analysis() const { return draft_->analysis; }
  /// With the weights that were divided.
  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  /// The model as the settings have it now. The analysis points into it.
  struct Draft {
    Draft(Model source, const Settings& settings, const Observer& observer);

    Model model;
    DividedModel divided;
    ModelAnalysis analysis;
  };

  void redraft();
  void divide_until(const std::function<void(const ShardSize&)>& fits);
  void report_divisions() const;
  [[noreturn]] void fail_with_smallest_limit(const SplitOptions& options, const LimitTooSmall& error);
  void try_limit(const SplitOptions& options, uint64_t limit);

  const Storage& storage_;
  const Observer& observer_;
  const fs::path source_;
  const std::shared_ptr<WeightStore> weights_;
  const Settings asked_;
  Settings settings_;
  std::unique_ptr<Draft> draft_;
};

}  // namespace onnxsplit
