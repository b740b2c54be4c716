#include "verify/compare.h"

#include <cmath>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Difference mismatch(std::string text, double error = kInfinity) {
  return {.matches = false, .max_error = error, .text = std::move(text)};
}

Difference compare_arrays(const Array& actual, const Array& expected, double tolerance) {
  if (actual == expected) return {};
  if (actual.element != expected.element || actual.dims != expected.dims)
    return mismatch(fmt::format("is {}, not {}", actual.describe(), expected.describe()));
  const bool real = is_real(expected.element);
  if (!real && !is_integer(expected.element) && expected.element != TensorProto::BOOL)
    return mismatch("differs");
  double error = 0;
  double largest = 0;
  bool signs_differ = false;
  for (size_t i = 0; i < expected.count(); ++i) {
    const double got = actual.at(i);
    const double wanted = expected.at(i);
    if (std::isnan(got) && std::isnan(wanted)) continue;
    if (std::isfinite(wanted)) largest = std::max(largest, std::abs(wanted));
    if (got != wanted) error = std::max(error, std::isnan(got - wanted) ? kInfinity : std::abs(got - wanted));
    signs_differ |= std::signbit(got) != std::signbit(wanted);
  }
  if (real && (tolerance > 0 ? error <= tolerance * largest : error == 0 && !signs_differ))
    return {.max_error = error};
  return mismatch(fmt::format("differs by up to {:.3g}, among values of up to {:.3g}", error, largest),
                  error);
}

}  // namespace

Difference compare(const std::vector<Array>& actual, const std::vector<Array>& expected, double tolerance) {
  if (actual.size() != expected.size())
    return mismatch(fmt::format("holds {} tensors, not {}", actual.size(), expected.size()));
  Difference worst;
  for (size_t i = 0; i < actual.size() && worst.matches; ++i)
    if (Difference next = compare_arrays(actual[i], expected[i], tolerance);
        !next.matches || next.max_error > worst.max_error)
      worst = std::move(next);
  return worst;
}

bool is_all_nan(const std::vector<Array>& arrays) {
  bool any = false;
  for (const Array& array : arrays) {
    for (size_t i = 0; i < array.count(); ++i) {
      if (!is_real(array.element) || !std::isnan(array.at(i))) return false;
      any = true;
    }
  }
  return any;
}

}  // namespace onnxsplit
