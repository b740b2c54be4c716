#pragma once

#include <cstdint>
#include <vector>

namespace onnxsplit {

inline constexpr int64_t kMaxPieces = 1024;

/// Where an axis may be divided.
struct Spacing {
  int64_t length = 0;
  int64_t multiple = 1;  ///< each piece starts at a multiple of this
  int64_t shortest = 1;  ///< and has this many positions or more
};

/// Where each of a few even pieces of at most `longest` positions starts, and then the axis's length.
/// Empty if there are no such pieces.
std::vector<int64_t> piece_bounds(const Spacing& spacing, int64_t longest);

/// The least `longest` for which there are pieces.
int64_t finest_piece(const Spacing& spacing);

}  // namespace onnxsplit
