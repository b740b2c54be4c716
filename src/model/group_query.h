#pragma once

#include "model/graph.h"

// GroupQueryAttention, the op with which GenAI's models attend.
namespace onnxsplit::group_query {

// Its inputs and outputs, by position.
inline constexpr size_t kPastKey = 3;
inline constexpr size_t kPastValue = 4;
inline constexpr size_t kLastTokenIndex = 5;
inline constexpr size_t kTotalLength = 6;
inline constexpr size_t kPresentKey = 1;
inline constexpr size_t kPresentValue = 2;

inline bool is_attention(const Node& node) {
  return node.op == "GroupQueryAttention" && node.inputs.size() > kTotalLength;
}

}  // namespace onnxsplit::group_query
