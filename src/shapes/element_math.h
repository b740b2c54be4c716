#pragma once

#include <span>

#include "shapes/type.h"

// Arithmetic on the known elements of small tensors, as a runtime would do it in a given element type.
// Whatever runtimes may round or wrap differently comes out unknown.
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

enum class Unary : uint8_t { kNeg, kAbs, kNot, kFloor, kCeil, kRound, kSign, kRelu, kSqrt, kReciprocal };

/// ONNX Runtime works powers and reductions of integers out in doubles. Sizes are taken to be small enough.
bool fits_double(const Dim& value);

/// `element_type` is that of the operands.
Element compute(Binary operation, const Element& a, const Element& b, int element_type);
Element compute(Unary operation, const Element& a, int element_type);
/// For an op whose kernels differ in the sign that they leave on a zero.
Element without_negative_zero(const Element& a);
/// Of all the elements, which a runtime may take in any order. There must be one.
Element reduce(Binary operation, std::span<const Element> elements, int element_type);
Element convert(const Element& a, int from_type, int to_type);

}  // namespace onnxsplit
