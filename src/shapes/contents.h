#pragma once

#include "shapes/type.h"

// How the known elements of small tensors move through ops that only rearrange them.
namespace onnxsplit {

/// A small tensor with a static shape. Its elements may be unknown.
struct SmallTensor {
  std::vector<int64_t> dims;
  Elements elements;

  /// Nothing if the type is not that of a small, static tensor.
  static std::optional<SmallTensor> of(const Type& type);

  /// The slices at these positions along an axis; each must be in range.
  [[nodiscard]] SmallTensor take(size_t axis, const std::vector<int64_t>& positions) const;
  /// Repeats each axis until it has the target's size, as both broadcasting and Tile do.
  [[nodiscard]] SmallTensor repeat_to(const std::vector<int64_t>& target) const;
  [[nodiscard]] SmallTensor transpose(const std::vector<int64_t>& order) const;
};

/// The elements of tensors that are joined along an axis.
Elements concatenate(const std::vector<SmallTensor>& parts, size_t axis);

}  // namespace onnxsplit
