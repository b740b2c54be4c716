// Devices and their work, as people type and read them.
#include "plan/device_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/graph_costs.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kExample =
    "list each device's memory, with its speed after @ if they differ, as in 8GB@3,2GB,2GB or "
    "8GB@2TFLOPS,2GB@300GFLOPS";

// Wide enough for speeds in FLOP/s, and narrow enough that times stay finite.
constexpr double kMinSpeed = 1e-18;
constexpr double kMaxSpeed = 1e18;

bool is_speed(double speed) { return speed >= kMinSpeed && speed <= kMaxSpeed; }

/// A number with k, M, G, T or P behind it, and then one of the `units`, in any letter case.
std::optional<double> parse_rate(std::string_view text, std::initializer_list<std::string_view> units) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  for (const std::string_view unit : units) {
    std::string_view digits = absl::StripSuffix(lower, "/s");
    if (!absl::ConsumeSuffix(&digits, unit) || digits.empty()) continue;
    const size_t power = std::string_view("kmgtp").find(digits.back()) + 1;
    if (double number = 0; absl::SimpleAtod(digits.substr(0, digits.size() - (power > 0 ? 1 : 0)), &number))
      return number * std::pow(1000.0, power);
  }
  return std::nullopt;
}

Device parse_device(std::string_view text) {
  const size_t at = text.find('@');
  const std::optional<uint64_t> memory = parse_size(text.substr(0, at));
  if (!memory) fail<UsageError>("'{}' is not a device: it does not start with a size; {}", text, kExample);

  Device device{.memory_bytes = *memory};
  if (at == std::string_view::npos) return device;

  const std::optional<double> absolute = parse_rate(text.substr(at + 1), {"flops", "flop", "ops"});
  device.is_absolute = absolute.has_value();
  device.speed = absolute.value_or(0);
  if (!(absolute || absl::SimpleAtod(text.substr(at + 1), &device.speed)) || !is_speed(device.speed))
    fail<UsageError>("'{}' is not a device: its speed is no number above 0; {}", text, kExample);
  return device;
}

}  // namespace

std::vector<Device> parse_devices(std::string_view text) {
  std::vector<Device> devices;
  for (const std::string_view entry : absl::StrSplit(text, ',')) {
    if (entry.find_first_not_of(' ') == std::string_view::npos)
      fail<UsageError>("the list of devices '{}' has an empty entry; {}", text, kExample);
    devices.push_back(parse_device(entry));
  }
  return devices;
}

double parse_link(std::string_view text) {
  constexpr double kBitsPerByte = 8;
  // A small b may mean either, and so may no unit at all.
  const std::string_view in_bytes =
      absl::StripSuffix(absl::StripSuffix(absl::StripAsciiWhitespace(text), "/s"), "ps");
  const double bytes = in_bytes.ends_with('B')
                           ? static_cast<double>(parse_size(in_bytes).value_or(0))
                           : parse_rate(text, {"bits", "bit", "bps"}).value_or(0) / kBitsPerByte;
  if (!is_speed(bytes))
    fail<UsageError>("'{}' is not the rate of a link; give bits a second as in 1Gbit, or bytes as in 100MB",
                     text);
  return bytes;
}

void require_valid(const std::vector<Device>& devices, std::optional<double> link) {
  for (const Device& device : devices) {
    const bool has_memory = device.memory_bytes > 0 && static_cast<double>(device.memory_bytes) <= kMaxCost;
    if (!has_memory || !is_speed(device.speed))
      fail<UsageError>("'{}@{}' is not a device; {}", device.memory_bytes, device.speed, kExample);
    if (device.is_absolute != devices.front().is_absolute)
      fail<UsageError>(
          "only some of the devices have a speed in FLOPS; give each one, as in 8GB@2TFLOPS,2GB@300GFLOPS");
  }

  if (link && !is_speed(*link)) fail<UsageError>("{} must be above 0", option("link"));
  if (link && (devices.empty() || !devices.front().is_absolute))
    fail<UsageError>("{} needs the speed of each device in FLOPS, as in {}", option("link"),
                     option("devices", "8GB@2TFLOPS,2GB@300GFLOPS"));
}

std::string describe_flops(uint64_t flops) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  auto count = static_cast<double>(flops);
  size_t prefix = 0;
  for (; count >= 999.95 && prefix + 1 < kPrefixes.size(); ++prefix) count /= 1000;
  return fmt::format("{:.{}f} {}FLOP", count, prefix == 0 ? 0 : 1, kPrefixes[prefix]);
}

}  // namespace onnxsplit
