#pragma once

#include "shapes/type.h"

// Arithmetic on the known elements of small tensors, as a runtime would do it in a given element type.
// Whatever rounding or wrapping could change comes out unknown.
namespace onnxsplit {

enum class Binary : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFloorMod,
  kTruncMod,
  kPow,
  kMin,
  kMax,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kEqual,
  kXor,
};

enum class Unary : uint8_t { kNeg, kAbs, kNot, kFloor, kCeil, kSqrt, kReciprocal };

/// `element_type` is that of the operands.
Element compute(Binary operation, const Element& a, const Element& b, int element_type);
Element compute(Unary operation, const Element& a, int element_type);
Element convert(const Element& a, int from_type, int to_type);

}  // namespace onnxsplit
