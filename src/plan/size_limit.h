#pragma once

#include "cut/shards.h"
#include "plan/cuts.h"

namespace onnxsplit {

/// No plan fits because of one weight. One might, were that divided into pieces of at most `room` bytes.
class WeightTooLarge : public PlanError {
 public:
  WeightTooLarge(const std::string& message, std::string name, uint64_t bytes)
      : PlanError(message), weight(std::move(name)), room(bytes) {}

  std::string weight;
  uint64_t room;
};

/// The bytes on disk of a shard that would have this index.
using ShardSize = std::function<uint64_t(const Shard& shard, size_t index)>;

/// The fewest shards that each stay within `limit` on disk, as even as that count allows.
Positions cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of);

}  // namespace onnxsplit
