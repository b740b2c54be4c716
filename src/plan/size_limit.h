#pragma once

#include <optional>

#include "plan/cuts.h"
#include "plan/scenario.h"
#include "plan/too_small.h"

namespace onnxsplit {

/// The fewest shards that each stay within `limit` on disk, as even as that count allows. Sums are never too
/// high, so if the shards that they give do fit, those are the best. With `trusts_sums` the search goes by
/// sums where it can, and the caller must look.
OrTooSmall<Positions> cut_by_size(Scenarios scenarios, const Parts& parts, uint64_t limit, bool trusts_sums);

/// Nothing if `cut_by_size` would find shards. This spares the work of evening them out, and may give up.
std::optional<TooSmall> try_size(Scenarios scenarios, const Parts& parts, uint64_t limit);

}  // namespace onnxsplit
