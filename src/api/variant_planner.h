#pragma once

#include "api/planner.h"

namespace onnxsplit {

struct PlannedVariant {
  std::string name;
  std::unique_ptr<Planner> planner;
  Plan plan;
};

/// Plans one variant, and gives its cuts to the others.
class VariantPlanner {
 public:
  /// All but the model must outlive the planner and what it returns.
  VariantPlanner(Model model, const std::vector<Variant>& variants, const SplitOptions& options,
                 const std::optional<Assignments>& given, const Storage& storage, const Observer& observer);

  /// All variants, in their order, with the cuts that suit the one at `leader`.
  std::vector<PlannedVariant> plan(size_t leader);

 private:
  using Divisions = std::map<std::string, uint64_t>;

  PlannedVariant analyze(const Variant& variant, const Divisions& divided);
  PlannedVariant plan_alone(const Variant& variant);
  PlannedVariant plan_first_after(const PlannedVariant& leader);
  PlannedVariant follow(const PlannedVariant& first, const Variant& variant);

  const fs::path source_;
  const std::shared_ptr<WeightStore> weights_;
  std::optional<Model> unused_model_;
  const std::vector<Variant>& variants_;
  const SplitOptions& options_;
  const std::optional<Assignments>& given_;
  const Storage& storage_;
  const Observer& observer_;
};

}  // namespace onnxsplit
