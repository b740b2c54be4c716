#pragma once

#include "cut/shards.h"
#include "plan/cuts.h"

namespace onnxsplit {

/// The bytes on disk of a shard that would have this index.
using ShardSize = std::function<uint64_t(const Shard& shard, size_t index)>;

/// The fewest shards that each stay within `limit` on disk, as even as that count allows.
Positions cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit, const ShardSize& size_of);

}  // namespace onnxsplit
