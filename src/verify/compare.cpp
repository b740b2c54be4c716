#include "verify/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Difference mismatch(std::string text, double error = kInfinity) {
  return {.matches = false, .max_error = error, .text = std::move(text)};
}

bool is_close(double got, double wanted, Tolerance tolerance) {
  if (tolerance.is_exact()) return got == wanted && std::signbit(got) == std::signbit(wanted);
  if (!std::isfinite(got) || !std::isfinite(wanted)) return got == wanted;
  return std::abs(got - wanted) <= tolerance.absolute + (tolerance.relative * std::abs(wanted));
}

Difference compare_arrays(const Array& actual, const Array& expected, Tolerance tolerance) {
  if (actual == expected) return {};
  if (actual.element != expected.element || actual.dims != expected.dims)
    return mismatch(fmt::format("is {}, not {}", actual.describe(), expected.describe()));
  const bool real = is_real(expected.element);
  const bool has_numbers = real || is_integer(expected.element) || expected.element == TensorProto::BOOL;
  if (!has_numbers || element_bits(expected.element) < 8) return mismatch("differs");

  double error = 0;
  double largest = 0;
  bool matches = real || !tolerance.is_exact();  // two integers may differ past what a double holds
  const size_t count = expected.count();
  for (size_t i = 0; i < count; ++i) {
    const double got = actual.at(i);
    const double wanted = expected.at(i);
    if (std::isnan(got) && std::isnan(wanted)) continue;
    if (std::isfinite(wanted)) largest = std::max(largest, std::abs(wanted));
    if (got != wanted) error = std::max(error, std::isnan(got - wanted) ? kInfinity : std::abs(got - wanted));
    matches &= is_close(got, wanted, tolerance);
  }

  if (matches) return {.max_error = error};
  return mismatch(fmt::format("differs by up to {:.3g}, among values of up to {:.3g}", error, largest),
                  error);
}

}  // namespace

Difference compare(const std::vector<Array>& actual, const std::vector<Array>& expected,
                   Tolerance tolerance) {
  if (actual.size() != expected.size())
    return mismatch(fmt::format("holds {} tensors, not {}", actual.size(), expected.size()));
  Difference worst;
  for (size_t i = 0; i < actual.size() && worst.matches; ++i)
    if (Difference next = compare_arrays(actual[i], expected[i], tolerance);
        !next.matches || next.max_error > worst.max_error)
      worst = std::move(next);
  return worst;
}

Distortion measure_distortion(const Array& actual, const Array& expected) {
  constexpr Distortion kTotal{.snr_db = -kHighestSnrDb, .max_error = kInfinity};
  if (actual == expected) return {};
  if (actual.dims != expected.dims || actual.strings != expected.strings) return kTotal;

  // A mask holds -1e9 or less, which would drown all else. In float16 that becomes -10,000 or less.
  const auto is_masked = [](double got, double wanted) { return wanted <= -1e9 && got <= -1e4; };
  double signal = 0;
  double noise = 0;
  double error = 0;
  const size_t count = expected.count();
  for (size_t i = 0; i < count; ++i) {
    const double got = actual.at(i);
    const double wanted = expected.at(i);
    if (is_masked(got, wanted) || (std::isnan(got) && std::isnan(wanted)) ||
        (std::isinf(got) && got == wanted))
      continue;
    if (!std::isfinite(got - wanted)) return kTotal;
    signal += wanted * wanted;
    noise += (got - wanted) * (got - wanted);
    error = std::max(error, std::abs(got - wanted));
  }

  if (noise == 0) return {};
  const double decibels = std::isinf(noise) ? -kInfinity : 10 * std::log10(signal / noise);
  return {.snr_db = std::clamp(decibels, -kHighestSnrDb, kHighestSnrDb), .max_error = error};
}

std::string_view why_it_proves_nothing(const std::vector<Array>& arrays) {
  std::string_view reason = "empty";
  for (const Array& array : arrays) {
    for (size_t i = 0; i < array.count(); ++i) {
      if (!is_real(array.element) || !std::isnan(array.at(i))) return "";
      reason = "all NaN";
    }
  }
  return reason;
}

}  // namespace onnxsplit
