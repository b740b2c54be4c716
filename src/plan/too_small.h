#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace onnxsplit {

/// Why no plan keeps the limits, as the model is now.
struct TooSmall {
  std::string obstacle;
  uint64_t needed = 0;  ///< the bytes that the obstacle takes; 0 if that is unknown
  /// Weights that are in the way, each with the most bytes for a piece. Empty if dividing cannot help.
  std::map<std::string, uint64_t> to_divide;
  bool has_given_up = false;  ///< finding out whether a plan fits would take too long
  bool has_advice = false;    ///< the obstacle's text ends with the next step
  size_t scenario = 0;        ///< that has the obstacle
};

template <class Fitting>
using OrTooSmall = std::variant<Fitting, TooSmall>;

}  // namespace onnxsplit
