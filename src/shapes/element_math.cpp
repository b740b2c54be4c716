#include "shapes/element_math.h"

#include <cmath>

namespace onnxsplit {
namespace {

bool is_float(int type) { return type == TensorProto::FLOAT || type == TensorProto::DOUBLE; }

Element number_in(int type, double number) {
  return Element::of_number(type == TensorProto::FLOAT ? static_cast<float>(number) : number);
}

Element float_of(const Dim& whole, int type) {
  const std::optional<int64_t> value = whole.constant();
  return value ? number_in(type, static_cast<double>(*value)) : Element{.value = whole};
}

/// An integer, if the type holds it. Sizes are taken to fit an int32, but nothing smaller.
Element integer_in(int type, const Dim& value) {
  if (type == TensorProto::INT64 || type == TensorProto::BOOL) return {.value = value};
  if (type == TensorProto::INT32 && !value.constant()) return {.value = value};
  const bool is_signed =
      type == TensorProto::INT32 || type == TensorProto::INT16 || type == TensorProto::INT8;
  const int64_t limit = int64_t{1} << std::min(62, element_bits(type) - (is_signed ? 1 : 0));
  const bool fits = surely_at_most(is_signed ? -limit : 0, value) && surely_at_most(value, limit - 1);
  return is_integer(type) && fits ? Element{.value = value} : Element{};
}

Dim power(const Dim& base, const Dim& exponent) {
  const int64_t count = exponent.constant().value_or(-1);
  return count >= 0 && count <= 8 ? product(Shape(count, base)) : Dim();
}

Dim on_integers(Binary operation, const Dim& a, const Dim& b) {
  switch (operation) {
    case Binary::kAdd:
      return a + b;
    case Binary::kSub:
      return a - b;
    case Binary::kMul:
      return a * b;
    case Binary::kDiv:
      return trunc_div(a, b);
    case Binary::kFloorMod:
      return floor_mod(a, b);
    case Binary::kTruncMod:
      return a - b * trunc_div(a, b);
    case Binary::kPow:
      return power(a, b);
    case Binary::kMin:
      return min(a, b);
    case Binary::kMax:
      return max(a, b);
    case Binary::kLess:
      return is_less(a, b);
    case Binary::kLessOrEqual:
      return is_less(a, b + 1);
    case Binary::kGreater:
      return is_less(b, a);
    case Binary::kGreaterOrEqual:
      return is_less(b, a + 1);
    case Binary::kEqual:
      return is_equal(a, b);
    case Binary::kXor:
      return 1 - is_equal(a, b);
  }
  return {};
}

std::optional<double> on_numbers(Binary operation, double a, double b) {
  switch (operation) {
    case Binary::kAdd:
      return a + b;
    case Binary::kSub:
      return a - b;
    case Binary::kMul:
      return a * b;
    case Binary::kDiv:
      return a / b;
    case Binary::kPow:
      return std::pow(a, b);
    default:
      return std::nullopt;
  }
}

Element fraction(const Dim& top, const Dim& bottom) {
  if (!surely_at_most(0, bottom)) return {};
  const Dim whole = floor_div(top, bottom);
  return whole * bottom == top ? Element{.value = whole} : Element{.value = top, .divisor = bottom};
}

/// A quotient of exact floats is rounded, but never across an integer: it may be floored, and no more.
Element on_fractions(Binary operation, const Element& a, const Element& b) {
  if (!a.is_exact() || !b.is_exact()) return {};
  const Dim left = a.value * b.divisor;
  const Dim right = b.value * a.divisor;
  switch (operation) {
    case Binary::kMul:
      return fraction(a.value * b.value, a.divisor * b.divisor);
    case Binary::kDiv:
      return fraction(left, right);
    case Binary::kPow:
      return a.divisor == 1 && b.divisor == 1 ? Element{.value = power(a.value, b.value)} : Element{};
    default:
      return fraction(on_integers(operation, left, right),
                      operation >= Binary::kLess ? 1 : a.divisor * b.divisor);
  }
}

}  // namespace

Element compute(Binary operation, const Element& a, const Element& b, int element_type) {
  if (!is_float(element_type)) {
    if (b.divisor != 1) return {};  // Pow may mix types
    return integer_in(element_type, on_integers(operation, a.value, b.value));
  }
  if (a.number && b.number)
    if (const auto result = on_numbers(operation, *a.number, *b.number))
      return number_in(element_type, *result);
  return on_fractions(operation, a, b);
}

Element compute(Unary operation, const Element& a, int element_type) {
  const auto of_number = [&](auto function) {
    return a.number ? number_in(element_type, function(*a.number)) : Element{};
  };
  const bool floats = is_float(element_type);
  switch (operation) {
    case Unary::kNeg:
      return compute(Binary::kSub, floats ? Element::of_number(0) : Element{.value = 0}, a, element_type);
    case Unary::kAbs:
      // Its negation would not know that a size is never below 0.
      if (!floats && surely_at_most(0, a.value)) return a;
      return compute(Binary::kMax, a, compute(Unary::kNeg, a, element_type), element_type);
    case Unary::kNot:
      return {.value = 1 - a.value};
    case Unary::kFloor:
      if (a.number) return of_number([](double x) { return std::floor(x); });
      return float_of(floor_div(a.value, a.divisor), element_type);
    case Unary::kCeil:
      if (a.number) return of_number([](double x) { return std::ceil(x); });
      return float_of(ceil_div(a.value, a.divisor), element_type);
    case Unary::kSqrt:
      return of_number([](double x) { return std::sqrt(x); });
    case Unary::kReciprocal:
      return compute(Binary::kDiv, Element::of_number(1), a, element_type);
  }
  return {};
}

Element convert(const Element& a, int from_type, int to_type) {
  constexpr double kLargestCastable = 9e18;
  if (from_type == to_type) return a;
  if (is_float(to_type)) {
    if (!is_float(from_type)) return float_of(a.value, to_type);
    return a.number ? number_in(to_type, *a.number) : a;
  }
  if (to_type == TensorProto::BOOL) return {.value = 1 - is_equal(a.value, 0)};
  if (!is_integer(to_type)) return {};
  if (a.number && std::abs(*a.number) < kLargestCastable)
    return integer_in(to_type, static_cast<int64_t>(*a.number));
  return integer_in(to_type, trunc_div(a.value, a.divisor));
}

}  // namespace onnxsplit
