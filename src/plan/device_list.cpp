// Devices and their work, as people type and read them.
#include "plan/device_list.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <array>

#include "analysis/graph_costs.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kExample =
    "list each device's memory, with its speed after @ if they differ, as in 8GB@3,2GB,2GB";

// Wide enough for speeds in FLOP/s, and narrow enough that times stay finite.
constexpr double kMinSpeed = 1e-18;
constexpr double kMaxSpeed = 1e18;

bool is_speed(double speed) { return speed >= kMinSpeed && speed <= kMaxSpeed; }

Device parse_device(std::string_view text) {
  const size_t at = text.find('@');
  const std::optional<uint64_t> memory = parse_size(text.substr(0, at));
  if (!memory) fail<UsageError>("'{}' is not a device: it does not start with a size; {}", text, kExample);

  Device device{.memory_bytes = *memory};
  if (at != std::string_view::npos &&
      !(absl::SimpleAtod(text.substr(at + 1), &device.speed) && is_speed(device.speed)))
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

void require_valid(const std::vector<Device>& devices) {
  for (const Device& device : devices) {
    const bool has_memory = device.memory_bytes > 0 && static_cast<double>(device.memory_bytes) <= kMaxCost;
    if (!has_memory || !is_speed(device.speed))
      fail<UsageError>("'{}@{}' is not a device; {}", device.memory_bytes, device.speed, kExample);
  }
}

std::string describe_flops(uint64_t flops) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  auto count = static_cast<double>(flops);
  size_t prefix = 0;
  for (; count >= 999.95 && prefix + 1 < kPrefixes.size(); ++prefix) count /= 1000;
  return fmt::format("{:.{}f} {}FLOP", count, prefix == 0 ? 0 : 1, kPrefixes[prefix]);
}

}  // namespace onnxsplit
