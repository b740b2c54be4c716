#pragma once

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

inline constexpr const char* kLastIndexInput = "past_seq_len";
inline constexpr const char* kTotalLengthInput = "total_seq_len";

/// The inputs of a model that tell its GroupQueryAttention nodes how full the cache is: a mask, or the two
/// lengths themselves.
struct LengthSource {
  std::string mask;  ///< empty if there is none
  std::string last_index = kLastIndexInput;
  std::string total_length = kTotalLengthInput;
};

/// Throws a PlanError if the model has no such nodes, or if they get their lengths in another way.
LengthSource find_length_source(const Model& model);

/// The shortest cache that a node accepts: its sliding window if it evicts from the cache, and else 0.
int64_t least_cache_length(const Node& node);

/// A node that evicts refuses a cache that is shorter than its window. If that cache holds the whole text,
/// there is nothing to evict, so such nodes are told not to. Returns whether there was one.
bool drop_needless_evictions(Model& model, const DimSizes& dims);

/// Makes the two lengths inputs, and each cache one buffer for the whole text. The mask stays an input that
/// no node reads. Throws a PlanError if one would have to.
void replace_mask_by_lengths(Model& model, const DimSizes& dims);

}  // namespace onnxsplit
