#pragma once

#include <map>

#include "model/tensors.h"

namespace onnxsplit {

/// A tensor in memory, in row-major order.
struct Array {
  int element = TensorProto::UNDEFINED;
  std::vector<int64_t> dims;
  std::string bytes;
  std::vector<std::string> strings;  ///< in place of `bytes`, for that element type

  bool operator==(const Array&) const = default;

  [[nodiscard]] size_t count() const;
  /// An element of a numeric array; NaN for a type that we cannot read.
  [[nodiscard]] double at(size_t index) const;
  /// Adds an element to `bytes`.
  void push_back(double number);
  /// "float[2, 3]"
  [[nodiscard]] std::string describe() const;
};

/// An array of floats in another type of floats, with what is too large for that clamped. Any other stays.
Array with_element(Array array, int element);

using Arrays = std::map<std::string, Array>;

/// The inputs for one run, and where they came from.
struct Feed {
  std::string origin;
  Arrays arrays;
  bool is_made_up = false;
};

}  // namespace onnxsplit
