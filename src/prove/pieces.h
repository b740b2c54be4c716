#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <vector>

#include "prove/step.h"

namespace onnxsplit::proof {

/// Gives what is computed from the pieces of a weight the number of the same computation on the whole.
class Pieces {
 public:
  explicit Pieces(NumberTable& table) : table_(table) {}

  /// The number for a Concat's output, or kNone if no rule applies.
  Number concatenated(const Step& concat);

  /// The number for a weight that is reshaped, however the new dims are spelt; kNone for another Reshape.
  Number reshaped(const Step& reshape);

  /// The value that is these side by side, or kNone. The axis is counted from the end: -1 is the last.
  Number joined(const Ids& parts, int64_t axis, int depth = kMaxWeightDepth);

  /// The value that a Cast gives back, if it undoes one from float16 to float. Else kNone.
  Number narrowed(const Step& cast);

  void note_rank(Number value, size_t rank) { ranks_[value] = static_cast<int64_t>(rank); }
  void note_float16(Number value) { float16_.insert(value); }
  void note_slice(Number value, const Step& step) { slices_.insert_or_assign(value, step); }

  /// As `Step::behind`, but also for a slice of a weight, which is itself numbered as a weight.
  [[nodiscard]] std::optional<Step> step_behind(Number value) const {
    const auto slice = slices_.find(value);
    return slice != slices_.end() ? slice->second : Step::behind(table_, value);
  }

  /// Notes a value that a rule has accounted for, though the source does not compute it.
  void add(Number value) { known_.insert(value); }
  [[nodiscard]] bool contains(Number value) const { return known_.contains(value); }

 private:
  Number joined_weights(const Ids& parts, int64_t axis);
  Number joined_steps(const std::vector<Step>& steps, int64_t axis, int depth);
  Number joined_reshapes(const std::vector<Step>& steps, int64_t axis, int depth);
  Number number_reshape(const Step& like, Number weight, const Integers& dims);

  NumberTable& table_;
  absl::flat_hash_set<Number> known_;
  absl::flat_hash_set<Number> float16_;
  absl::flat_hash_map<Number, int64_t> ranks_;
  absl::flat_hash_map<Number, Step> slices_;
};

}  // namespace onnxsplit::proof
