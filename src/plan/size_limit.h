#pragma once

#include <map>
#include <string>

#include "cut/shards.h"
#include "plan/cuts.h"

namespace onnxsplit {

/// No plan keeps each shard within a limit. The message says what is in the way.
class LimitTooSmall : public PlanError {
 public:
  explicit LimitTooSmall(const std::string& message, uint64_t bytes = 0)
      : PlanError(message), needed(bytes) {}

  uint64_t needed;  ///< by what is in the way, as the model is now; 0 if that is unknown
};

/// No plan fits because of one weight. One might, were that divided into pieces of at most `room` bytes.
class WeightTooLarge : public LimitTooSmall {
 public:
  WeightTooLarge(const std::string& message, std::string name, uint64_t bytes)
      : LimitTooSmall(message), weight(std::move(name)), room(bytes) {}

  std::string weight;
  uint64_t room;
  std::map<std::string, uint64_t> others;  ///< more weights that are too large, each with its room
};

/// The bytes on disk of a shard that would have this index.
using ShardSize = std::function<uint64_t(const Shard& shard, size_t index)>;

/// The fewest shards that each stay within `limit` on disk, as even as that count allows.
/// Throws a LimitTooSmall if there are none.
Positions cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of);

/// Throws as `cut_by_size` does, and spares the work of evening shards out.
void require_fit(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of);

}  // namespace onnxsplit
