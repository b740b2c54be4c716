// Two sizes broadcast to the larger, except that 0 against 1 gives 0. Where that can happen the result is
// `max(a, b)*min(1, a, b)`: the larger size times a gate that is 0 if either is. We take such a product apart
// again when it meets a third size, so that broadcasting against the same mask in every layer changes
// nothing.
#include "shapes/dim/polynomial.h"
#include "shapes/op.h"

namespace onnxsplit {
namespace {

/// A size as `size * gate`, where the gate is 0 or 1.
struct GatedSize {
  Dim size;
  Dim gate = 1;
};

GatedSize take_apart(const Dim& dim) {
  for (const auto& atom : dim.polynomial()->terms.front().factors) {
    if (atom->range.low < 0 || atom->range.high > 1) continue;
    const Dim gate = sum_of({{.coefficient = 1, .factors = {atom}}});
    const Dim size = floor_div(dim, gate);
    if (size * gate == dim && surely_at_most(0, size)) return {.size = size, .gate = gate};
  }
  return {.size = dim};
}

/// For two sizes of which at most one is a constant.
Dim broadcast_sizes(const Op& op, const Dim& a, const Dim& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  // A size that cannot be 1 is not stretched.
  if (a.constant() || b.constant()) return a.constant() ? a : b;
  if (a.known_least() > 1 || b.known_least() > 1) return a.known_least() > 1 ? a : b;
  if (op.host().zero_implies(a, b) && op.host().zero_implies(b, a)) return max(a, b);
  if (!is_worth_a_formula(op, a) || !is_worth_a_formula(op, b)) return {};

  const GatedSize left = take_apart(a);
  const GatedSize right = take_apart(b);
  const Dim gate = min(min(left.gate, right.gate), min(left.size, right.size));
  return max(left.size, right.size) * gate;
}

bool never_broadcast(const Dim& a, const Dim& b) {
  if (a.constant() && b.constant()) return a != b && a != 1 && b != 1;
  return (a == 0 && surely_at_most(2, b)) || (b == 0 && surely_at_most(2, a));
}

}  // namespace

Shape broadcast(const Op& op, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape shape = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = shape[shape.size() - shorter.size() + i];
    const Dim& other = shorter[i];
    if (other == dim) continue;
    if (never_broadcast(dim, other))
      fail<InvalidNode>("the shapes {} and {} do not broadcast", to_text(a), to_text(b));
    dim = broadcast_sizes(op, dim, other);
  }
  return shape;
}

}  // namespace onnxsplit
