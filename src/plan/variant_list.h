#pragma once

#include "base/messages.h"
#include "model/model.h"
#include "onnxsplit/split.h"
#include "plan/plan_text.h"

namespace onnxsplit {

/// Throws a UsageError unless the name can be part of a file's name on any system.
void require_variant_name(const std::string& name);

/// The sets of shards to make, each with all its settings: those that the options list, or else those that a
/// given plan does, or else one with no name.
std::vector<Variant> variants_for(const Model& model, const SplitOptions& options,
                                  const std::optional<Assignments>& given);

/// "in the variant 'decode', ", or nothing for one with no name.
std::string variant_prefix(const std::string& name);

/// Runs the work on a variant. A PlanError then says which variant it is about.
auto in_variant(const std::string& name, const auto& run) {
  try {
    return run();
  } catch (const PlanError& error) {
    throw PlanError(variant_prefix(name) + error.what());
  }
}

}  // namespace onnxsplit
