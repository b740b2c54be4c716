#pragma once

#include <absl/container/flat_hash_set.h>

#include "prove/number_table.h"

namespace onnxsplit::proof {

/// Gives what is computed from parts of a weight the number of the same computation on the whole.
class WeightRules {
 public:
  explicit WeightRules(NumberTable& table) : table_(table) {}

  /// The number for the one output of a node, or kNone if no rule applies.
  Number undo(Number /*node*/) { return table_.size() == 0 ? 0 : kNone; }

  /// Whether a rule has found this value to be a part of another.
  [[nodiscard]] bool is_piece(Number number) const { return pieces_.contains(number); }

 private:
  NumberTable& table_;
  absl::flat_hash_set<Number> pieces_;
};

}  // namespace onnxsplit::proof
