#pragma once

#include "offload/support.h"

namespace onnxsplit {

/// What keeps flops off the device or parts its shards, the worst first. `shard_of` and `flops` are by step.
std::vector<OffDevice> explain_off_device(const Flow& flow, const Support& support,
                                          const std::vector<uint64_t>& flops,
                                          const std::vector<uint32_t>& shard_of,
                                          const std::vector<bool>& on_device);

}  // namespace onnxsplit
