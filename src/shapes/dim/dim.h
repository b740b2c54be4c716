#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace onnxsplit {

struct Polynomial;

/// An integer that may be an expression over symbols, each of which is a size: zero or more.
///
/// Expressions are kept in a canonical form, so equal ones mostly compare equal; those that compare equal
/// always are. Overflow, division by zero and growth past a fixed size give the unknown Dim, which any
/// arithmetic passes on and which equals nothing.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t value) : least_(value), is_constant_(true) {}  // NOLINT(google-explicit-constructor)
  explicit Dim(std::shared_ptr<const Polynomial> polynomial) : polynomial_(std::move(polynomial)) {}

  /// `serial` is 0 for a symbol of the model's inputs, and counts up for those that stand in for unknowns.
  static Dim symbol(std::string name, uint32_t serial = 0);
  /// The same symbol of an input, where it is known to be 1 or more.
  static Dim positive_symbol(std::string name);

  [[nodiscard]] bool is_known() const { return is_constant_ || polynomial_ != nullptr; }
  [[nodiscard]] std::optional<int64_t> constant() const {
    return is_constant_ ? std::optional(least_) : std::nullopt;
  }
  /// Null for a constant, and for the unknown.
  [[nodiscard]] const Polynomial* polynomial() const { return polynomial_.get(); }
  /// The highest serial among its symbols.
  [[nodiscard]] uint32_t newest_symbol() const;
  /// Python's spelling; "?" for the unknown.
  [[nodiscard]] std::string text() const;

  /// A bound that the form alone may not show: `(h - 3)//2 + 1` is not negative once it is a tensor's size.
  [[nodiscard]] int64_t known_least() const { return least_; }
  [[nodiscard]] Dim at_least(int64_t bound) const;

  bool operator==(const Dim& other) const;

 private:
  std::shared_ptr<const Polynomial> polynomial_;
  int64_t least_ = std::numeric_limits<int64_t>::min();  // a constant's value
  bool is_constant_ = false;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);

Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
/// Rounds towards zero, as C and ONNX's Div do.
Dim trunc_div(const Dim& a, const Dim& b);
Dim floor_mod(const Dim& a, const Dim& b);

Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
Dim abs(const Dim& a);

/// True only if `a <= b` whatever the symbols are; false says nothing.
bool surely_at_most(const Dim& a, const Dim& b);

// Conditions are expressions too, with the value 0 or 1.
Dim is_less(const Dim& a, const Dim& b);
Dim is_equal(const Dim& a, const Dim& b);
Dim choose(const Dim& condition, const Dim& if_true, const Dim& if_false);

/// Replaces each symbol by what `replace` returns for it.
Dim substitute(const Dim& dim, const std::function<Dim(const Dim& symbol)>& replace);

}  // namespace onnxsplit
