#pragma once

#include <optional>

#include "model/graph.h"

namespace onnxsplit {

/// Work to be dealt between a device and its host.
struct OffloadProblem {
  struct Task {
    uint64_t flops = 0;
    bool fits_device = true;
  };
  /// A tensor. Its readers come after its maker.
  struct Link {
    uint32_t maker = 0;
    Ids readers;
    uint64_t bytes = 0;
  };

  std::vector<Task> tasks;
  std::vector<Link> links;
};

/// Shards that take turns on the device and on the host.
struct Alternation {
  std::vector<uint32_t> shard_of;  ///< by task
  std::vector<bool> on_device;     ///< by shard; each of the device's has flops
};

/// The most flops on the device that `most_shards` allow, or all in the fewest shards. Of those plans, the
/// one with the least sum over its cuts of the bytes that pass each.
Alternation alternate(const OffloadProblem& problem, std::optional<size_t> most_shards);

}  // namespace onnxsplit
