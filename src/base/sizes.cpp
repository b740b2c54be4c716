// Numbers of bytes, as people read and type them.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "onnxsplit/common.h"

namespace onnxsplit {

std::string describe_size(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 999.95 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::optional<uint64_t> parse_size(std::string_view text) {
  constexpr double kMaxSize = 1e18;
  const size_t unit_start = std::min(text.find_first_not_of("0123456789. "), text.size());
  const std::string_view digits = text.substr(0, unit_start);
  const std::string spelt = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(unit_start)));
  const std::string_view unit = absl::StripSuffix(spelt, "b");

  double number = 0;
  const size_t power = unit.empty() ? 0 : std::string_view(" kmgt").find(unit[0]);
  const bool is_binary = unit.size() > 1;
  if (!absl::SimpleAtod(digits, &number) || power == std::string_view::npos ||
      (is_binary && unit.substr(1) != "i"))
    return std::nullopt;
  // "1.500" with no unit is more likely fifteen hundred than a byte and a half.
  if (power == 0 && digits.find('.') != std::string_view::npos) return std::nullopt;

  const double bytes = std::round(number * std::pow(is_binary ? 1024.0 : 1000.0, power));
  return bytes >= 1 && bytes < kMaxSize ? std::optional(static_cast<uint64_t>(bytes)) : std::nullopt;
}

}  // namespace onnxsplit
