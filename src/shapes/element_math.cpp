// IEEE 754 fixes the result of a sum, a product, a quotient and a square root of two floats. Working in
// doubles and rounding once more gives the same float. Kernels differ on the rest, so that stays unknown:
// a Pow that is not exact, a sum of more than two floats that needs rounding, subnormal numbers, infinities,
// float16, the sign of a zero behind a Where or a reduction, and `y * (1 / x)` where it is not `y / x`, since
// ONNX Runtime's optimizer swaps the two.
#include "shapes/element_math.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnxsplit {
namespace {

/// A sum of this much may have been rounded down to it.
constexpr int64_t kLastExactFloat = 1 << 24;

bool is_float(int type) { return type == TensorProto::FLOAT || type == TensorProto::DOUBLE; }

/// Some devices have no subnormal numbers and no infinity.
bool is_ordinary(int type, double number) {
  return number == 0 ||
         (type == TensorProto::FLOAT ? std::isnormal(static_cast<float>(number)) : std::isnormal(number));
}

Element number_in(int type, double number) {
  if (!is_ordinary(type, number)) return {};
  return Element::of_number(type == TensorProto::FLOAT ? static_cast<float>(number) : number);
}

Element float_of(const Dim& whole, int type) {
  const std::optional<int64_t> value = whole.constant();
  if (!value) return {.value = whole};
  return Element::of_number(type == TensorProto::FLOAT ? static_cast<float>(*value)
                                                       : static_cast<double>(*value));
}

/// A fraction does not tell the sign of a zero.
Element rounded(const Dim& whole, int type) {
  return whole == 0 ? Element{.value = 0} : float_of(whole, type);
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
  const Dim result = count >= 0 && count <= 8 ? product(Shape(count, base)) : Dim();
  return fits_double(result) ? result : Dim();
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

/// Kernels differ in the last bit of a power. So one that is not exact is only known to lie between two whole
/// numbers, like the thirds that stand for it here.
Element power_of_numbers(double base, double exponent, int type) {
  constexpr double kMargin = 1e-5;
  const double power = std::pow(base, exponent);
  if (Element::of_number(power).is_exact()) return number_in(type, power);

  const Element below = Element::of_number(std::floor(power));
  const bool is_clear = std::abs(power - std::round(power)) > kMargin * std::abs(power);
  return is_clear && below.is_exact() ? Element{.value = below.value * 3 + 1, .divisor = 3} : Element{};
}

/// ONNX Runtime's optimizer turns `y * (1 / x)` into `y / x`, so a product is known only where the two agree.
Element product_of_numbers(const Element& a, const Element& b, int type) {
  const Element product = number_in(type, *a.number * *b.number);
  const auto agrees = [&](double factor, double inverted) {
    return inverted == 0 || number_in(type, factor / inverted).number == product.number;
  };
  return agrees(*a.number, b.inverted) && agrees(*b.number, a.inverted) ? product : Element{};
}

Element on_numbers(Binary operation, const Element& left, const Element& right, int type) {
  const double a = *left.number;
  const double b = *right.number;
  const auto truth = [](bool holds) { return Element{.value = holds ? 1 : 0}; };
  if (!is_ordinary(type, a) || !is_ordinary(type, b)) return {};

  switch (operation) {
    case Binary::kAdd:
      return number_in(type, a + b);
    case Binary::kSub:
      return number_in(type, a - b);
    case Binary::kMul:
      return product_of_numbers(left, right, type);
    case Binary::kDiv: {
      Element quotient = number_in(type, a / b);
      if (a == 1) quotient.inverted = b;
      return quotient;
    }
    case Binary::kTruncMod:
      return number_in(type, std::fmod(a, b));
    case Binary::kPow:
      return power_of_numbers(a, b, type);
    case Binary::kMin:
    case Binary::kMax:
      if (a == b && std::signbit(a) != std::signbit(b)) return {.value = 0};  // a zero of either sign
      return number_in(type, operation == Binary::kMin ? std::min(a, b) : std::max(a, b));
    case Binary::kLess:
      return truth(a < b);
    case Binary::kLessOrEqual:
      return truth(a <= b);
    case Binary::kGreater:
      return truth(a > b);
    case Binary::kGreaterOrEqual:
      return truth(a >= b);
    case Binary::kEqual:
      return truth(a == b);
    default:
      return {};
  }
}

double on_number(Unary operation, double a) {
  switch (operation) {
    case Unary::kNeg:
      return -a;
    case Unary::kAbs:
      return std::abs(a);
    case Unary::kFloor:
      return std::floor(a);
    case Unary::kCeil:
      return std::ceil(a);
    case Unary::kRound:
      return std::nearbyint(a);
    case Unary::kSqrt:
      return std::sqrt(a);
    case Unary::kReciprocal:
      return 1 / a;
    default:
      break;
  }
  // Kernels differ in what these make of a -0.
  if (a == 0 && std::signbit(a)) return NAN;
  return operation == Unary::kRelu || a == 0 ? std::max(a, 0.0) : std::copysign(1, a);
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

bool fits_double(const Dim& value) {
  constexpr int64_t kLargest = int64_t{1} << 46;  // so that a sum of all elements is exact too
  return value.constant().value_or(0) <= kLargest && value.constant().value_or(0) >= -kLargest;
}

Element compute(Binary operation, const Element& a, const Element& b, int element_type) {
  if (!is_float(element_type)) {
    if (b.divisor != 1) return {};  // Pow may mix types
    return integer_in(element_type, on_integers(operation, a.value, b.value));
  }
  return a.number && b.number ? on_numbers(operation, a, b, element_type) : on_fractions(operation, a, b);
}

Element compute(Unary operation, const Element& a, int element_type) {
  const bool floats = is_float(element_type);
  if (floats && a.number)
    return is_ordinary(element_type, *a.number) ? number_in(element_type, on_number(operation, *a.number))
                                                : Element{};

  const Element zero{.value = 0};
  switch (operation) {
    case Unary::kNeg:
      return compute(Binary::kSub, zero, a, element_type);
    case Unary::kAbs:
      // Its negation would not know that a size is never below 0.
      if (!floats && surely_at_most(0, a.value)) return a;
      return compute(Binary::kMax, a, compute(Unary::kNeg, a, element_type), element_type);
    case Unary::kRelu:
      return compute(Binary::kMax, a, zero, element_type);
    case Unary::kSign:
      return floats ? Element{} : Element{.value = min(1, max(-1, a.value))};
    case Unary::kNot:
      return {.value = 1 - a.value};
    case Unary::kFloor:
      return rounded(floor_div(a.value, a.divisor), element_type);
    case Unary::kCeil:
      return rounded(ceil_div(a.value, a.divisor), element_type);
    case Unary::kReciprocal:
      return compute(Binary::kDiv, {.value = 1}, a, element_type);
    default:
      return {};
  }
}

Element without_negative_zero(const Element& a) {
  return a.number == 0 && std::signbit(*a.number) ? Element{.value = 0} : a;
}

Element reduce(Binary operation, std::span<const Element> elements, int element_type) {
  const auto fold = [&](const Element& a, const Element& b) {
    return compute(operation, a, b, element_type);
  };
  const Element result = std::accumulate(elements.begin() + 1, elements.end(), elements.front(), fold);

  // The order of a sum or a product matters, unless no part of it needs rounding.
  const auto is_count = [](const Element& element) {
    return element.divisor == 1 && surely_at_most(0, element.value);
  };
  const bool may_round = is_float(element_type) && (operation == Binary::kAdd || operation == Binary::kMul);
  const bool is_exact =
      std::ranges::all_of(elements, is_count) && is_count(result) && result.value != kLastExactFloat;
  return !may_round || elements.size() <= 2 || is_exact ? result : Element{};
}

Element convert(const Element& a, int from_type, int to_type) {
  constexpr double kLargestCastable = 9e18;
  if (from_type == to_type) return a;
  if (is_float(to_type)) {
    if (!is_float(from_type)) return float_of(a.value, to_type);
    if (!a.number) return a;
    return is_ordinary(from_type, *a.number) ? number_in(to_type, *a.number) : Element{};
  }
  if (a.number && to_type == TensorProto::BOOL && is_ordinary(from_type, *a.number))
    return {.value = *a.number != 0 ? 1 : 0};
  if (to_type == TensorProto::BOOL) return {.value = 1 - is_equal(a.value, 0)};
  if (!is_integer(to_type)) return {};
  if (a.number && std::abs(*a.number) < kLargestCastable)
    return integer_in(to_type, static_cast<int64_t>(*a.number));
  return integer_in(to_type, trunc_div(a.value, a.divisor));
}

}  // namespace onnxsplit
