#pragma once

#include "onnxsplit/verify.h"
#include "verify/array.h"

namespace onnxsplit {

struct Difference {
  bool matches = true;
  double max_error = 0;
  std::string text;  ///< "differs by up to 0.5"
};

/// As in numpy.allclose: a value may be off by `absolute + relative * abs(expected)`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  [[nodiscard]] bool is_exact() const { return relative == 0 && absolute == 0; }
};

/// With no tolerance, the same bits. Either way any NaN equals any other, and nothing else.
Difference compare(const std::vector<Array>& actual, const std::vector<Array>& expected,
                   Tolerance tolerance = {});

/// How far a tensor is from what it should be. Their element types may differ.
struct Distortion {
  double snr_db = kHighestSnrDb;
  double max_error = 0;
};

Distortion measure_distortion(const Array& actual, const Array& expected);

/// "empty" or "all NaN" for a result that wrong shards would give as well, and otherwise nothing.
std::string_view why_it_proves_nothing(const std::vector<Array>& arrays);

}  // namespace onnxsplit
