#pragma once

#include "shapes/inference.h"

namespace onnxsplit {

/// The inputs of a decoder that change from one step to the next, but for its lengths and its mask.
struct DecoderInputs {
  ValueId tokens = kNone;  ///< its length is a symbol, and no other axis is open
  std::vector<ValueId> caches;
};

/// What a value of a decoder holds.
struct TokenTrace {
  enum class Kind : uint8_t {
    kFixed,     ///< the same on each step
    kPerToken,  ///< a part for each token, which is the same in any window and beside any padding
    kCache,     ///< keys or values, as GroupQueryAttention keeps them
    kOther,
  };
  Kind kind = Kind::kOther;
  const Node* cause = nullptr;  ///< for kOther, the first node that lost track of the tokens
};

/// By value of the main graph.
std::vector<TokenTrace> trace_tokens(const Model& model, const Inference& shapes,
                                     const DecoderInputs& inputs);

}  // namespace onnxsplit
