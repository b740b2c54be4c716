#pragma once

#include <cstdint>

// The bounds on a model; docs/limits.md states them for users.
namespace onnxsplit {

inline constexpr uint64_t kMaxProtobufBytes = (uint64_t{1} << 31) - 1;
inline constexpr int kMaxSubgraphDepth = 30;
inline constexpr int kMaxCallDepth = 64;
inline constexpr uint64_t kMaxExpandedNodes = 5'000'000;

/// A tensor of this many bytes or more stays on disk.
inline constexpr uint64_t kMinPayloadBytes = 1024;

}  // namespace onnxsplit
