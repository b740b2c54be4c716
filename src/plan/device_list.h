#pragma once

#include "onnxsplit/split.h"

namespace onnxsplit {

/// Throws a UsageError for a device with no memory, or with a speed that `parse_devices` would refuse, and
/// for a link between devices whose speeds are not absolute.
void require_valid(const std::vector<Device>& devices, std::optional<double> link);

}  // namespace onnxsplit
