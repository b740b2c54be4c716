#pragma once

#include <cstdint>

// The bounds on a model; docs/limits.md states them for users.
namespace onnxsplit {

inline constexpr uint64_t kLargestProtobuf = (uint64_t{1} << 31) - 1;
inline constexpr int kDeepestSubgraph = 30;
inline constexpr int kDeepestCall = 64;
inline constexpr uint64_t kMostExpandedNodes = 5'000'000;

/// A tensor of this many bytes or more stays on disk.
inline constexpr uint64_t kSmallestPayload = 1024;

}  // namespace onnxsplit
