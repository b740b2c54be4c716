#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "shapes/dim/dim.h"

namespace onnxsplit {

/// Tells rules whether a size of 0 can upset the plain form of a shape.
class ZeroSizes {
 public:
  /// The symbols in `presumed` are taken to be 1 or more.
  explicit ZeroSizes(std::set<std::string> presumed) : presumed_(std::move(presumed)) {}

  /// The model runs only where this size is 1 or more.
  void note_positive(const Dim& size);

  /// Whether `other` is 0 wherever `size` is. Neither may be negative. False says nothing.
  bool zero_implies(const Dim& size, const Dim& other);

  /// The presumed symbols at whose 0 an answer may have been wrong.
  [[nodiscard]] const std::set<std::string>& relied_on() const { return relied_on_; }

 private:
  [[nodiscard]] Dim without_positive_factors(Dim size) const;
  bool holds_by_presumption(const Dim& size, const Dim& other);

  std::set<std::string> presumed_;
  std::set<std::string> relied_on_;
  std::vector<Dim> positive_;
  std::map<std::pair<std::string, std::string>, bool> answers_;  // by the texts of the two sizes
};

/// A size where the symbol `zeroed` is 0, and the others among `positive` are 1 or more.
Dim with_zero(const Dim& size, const std::string& zeroed, const std::set<std::string>& positive);

/// Whether two sizes are both 0 only where two different symbols of the inputs are.
bool takes_two_zeros(const Dim& a, const Dim& b);

}  // namespace onnxsplit
