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

/// Makes the two lengths inputs, and declares each cache as one buffer. The mask stays an input that no node
/// reads. Throws a PlanError if one would have to.
void replace_mask_by_lengths(Model& model, const DimSizes& dims);

}  // namespace onnxsplit
