#pragma once

#include <functional>
#include <optional>

#include "cut/shards.h"
#include "plan/cuts.h"
#include "plan/too_small.h"

namespace onnxsplit {

/// How to learn a shard's bytes on disk.
struct ShardSizes {
  /// Lays out a shard that would have this index.
  std::function<uint64_t(const Shard& shard, size_t index)> measure;
  /// Sums are never too high, so if the shards that they give do fit, those are the best. With this the
  /// search goes by sums where it can, and the caller must look.
  bool trusts_sums = false;
};

/// The fewest shards that each stay within `limit` on disk, as even as that count allows.
OrTooSmall<Positions> cut_by_size(ShardBuilder& builder, const Parts& parts, uint64_t limit,
                                  const ShardSizes& sizes);

/// Nothing if `cut_by_size` would find shards. This spares the work of evening them out, and may give up.
std::optional<TooSmall> try_size(ShardBuilder& builder, const Parts& parts, uint64_t limit,
                                 const ShardSizes& sizes);

}  // namespace onnxsplit
