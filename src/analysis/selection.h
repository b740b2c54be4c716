#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// Finds the tensors that a user means by a name: a tensor, a node (its outputs) or a module.
class Selector {
 public:
  /// Which tensors a module stands for.
  enum class Side : uint8_t { kEntering, kLeaving };

  explicit Selector(const ModelAnalysis& analysis);

  /// The names in `a,b,c`, or the whole text if that is a name. Commas in brackets part nothing.
  [[nodiscard]] std::vector<std::string> split_list(const std::string& text) const;

  [[nodiscard]] bool is_name(const std::string& name) const;
  [[nodiscard]] bool is_module(const std::string& name) const;

  /// Throws a PlanError, with the nearest names, if the model has no such name.
  [[nodiscard]] std::vector<ValueId> find(const std::string& name, Side side) const;

 private:
  [[nodiscard]] std::vector<ValueId> entering(const std::vector<StepId>& steps) const;
  [[nodiscard]] std::vector<ValueId> leaving(const std::vector<StepId>& steps) const;
  [[noreturn]] void fail_unknown(const std::string& name) const;

  const ModelAnalysis& analysis_;
  absl::flat_hash_map<std::string_view, std::vector<NodeId>> nodes_;  // by name
};

}  // namespace onnxsplit
