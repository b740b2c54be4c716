#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <utility>
#include <vector>

#include "prove/step.h"
#include "shapes/type.h"

namespace onnxsplit::proof {

/// Gives what is computed from the pieces of a weight the number of the same computation on the whole.
class Pieces {
 public:
  explicit Pieces(NumberTable& table) : table_(table) {}

  /// The number for a Concat's output, or kNone if no rule applies.
  Number concatenated(const Step& concat);

  /// The integers that a QuantizeLinear gives back, if it undoes a DequantizeLinear. Else kNone.
  Number requantized(const Step& quantizer);

  /// Whether `restored` is a DequantizeLinear of what a twin of `quantizer` makes, so that `quantizer` gives
  /// the same for it as for the twin's input.
  [[nodiscard]] bool is_requantized(const Step& restored, const Step& quantizer) const;

  /// The output of a node that is like `step` but for one input.
  Number with_input(const Step& step, size_t index, Number value);

  /// The number for a weight that is reshaped, however the new dims are spelt; kNone for another Reshape.
  Number reshaped(const Step& reshape);

  /// The value that is these side by side, or kNone. The axis is counted from the end: -1 is the last.
  Number joined(const Ids& parts, int64_t axis, int depth = kMaxWeightDepth);

  /// The value that a Cast gives back, if it undoes one from float16 to float. Else kNone.
  Number narrowed(const Step& cast);

  void note_shape(Number value, const Shape& shape) { shapes_[value] = &shape; }
  void note_float16(Number value) { float16_.insert(value); }

  /// Notes a node that the rule at hand takes for a part of its result.
  void add_part(Number step) { parts_.push_back(step); }
  std::vector<Number> take_parts() { return std::exchange(parts_, {}); }

 private:
  [[nodiscard]] bool inverts(const Step& quantizer, const Step& restored) const;
  Number joined_weights(const Ids& parts, int64_t axis);
  Number joined_steps(const std::vector<Step>& steps, int64_t axis, int depth);
  Number joined_reshapes(const std::vector<Step>& steps, int64_t axis, int depth);
  Number number_reshape(const Step& like, Number weight, const Integers& dims);

  NumberTable& table_;
  std::vector<Number> parts_;
  absl::flat_hash_set<Number> float16_;
  absl::flat_hash_map<Number, const Shape*> shapes_;
};

}  // namespace onnxsplit::proof
