#pragma once

#include <cstdint>

namespace onnxsplit {

/// A threshold that is compared in whole numbers, so that a case that lies just on it is decided alike
/// everywhere.
struct Ratio {
  uint64_t numerator;
  uint64_t denominator;

  [[nodiscard]] constexpr bool is_reached(uint64_t part, uint64_t whole) const {
    return part * denominator >= whole * numerator;
  }
};

inline constexpr Ratio kHalf = {1, 2};

}  // namespace onnxsplit
