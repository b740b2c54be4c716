#pragma once

#include "verify/array.h"

namespace onnxsplit {

struct Difference {
  bool matches = true;
  double max_error = 0;
  std::string text;  ///< "differs by up to 0.5"
};

/// With no tolerance, the same bits, though any NaN equals any other. A tolerance is a share of the largest
/// expected value, and holds for floats only.
Difference compare(const std::vector<Array>& actual, const std::vector<Array>& expected, double tolerance);

/// Whether there are floats, and each is NaN.
bool is_all_nan(const std::vector<Array>& arrays);

}  // namespace onnxsplit
