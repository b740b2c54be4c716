// Which of two expressions is larger, and what rests on that: min, max and conditions. To show that a
// difference is never negative we try its range, then replace one atom by a bound on it and try again.
#include <algorithm>

#include "shapes/dim/polynomial.h"

namespace onnxsplit {
namespace {

class SignProver {
 public:
  bool never_negative(const Dim& dim) {
    if (!dim.is_known()) return false;
    const Range range = range_of(dim);
    if (range.low >= 0) return true;
    if (range.high < 0 || --attempts_left_ < 0) return false;
    for (const Term& term : dim.polynomial()->terms)
      for (size_t i = 0; i < term.factors.size(); ++i)
        if (const std::optional<bool> proved = without_atom(dim, term, i)) return *proved;
    return false;
  }

 private:
  /// Nothing if this atom cannot be replaced.
  std::optional<bool> without_atom(const Dim& dim, const Term& term, size_t index) {
    const Atom& atom = *term.factors[index];
    if (atom.kind == Atom::Kind::kSymbol) return std::nullopt;
    Term others = term;
    others.factors.erase(others.factors.begin() + static_cast<ptrdiff_t>(index));
    const Dim weight = sum_of({others});
    const bool rises = range_of(weight).low >= 0;
    if (!rises && range_of(weight).high > 0) return std::nullopt;
    const Dim rest = dim - sum_of({term});
    if (atom.kind == Atom::Kind::kFloorDiv) {
      const Dim& by = atom.operands[1];
      if (!by.constant()) return std::nullopt;
      // p//d lies between (p - d + 1)/d and p/d, and an integer above -1 is not negative.
      const Dim bound = rises ? atom.operands[0] - by + 1 : atom.operands[0];
      return never_negative(rest * by + weight * bound + by - 1);
    }
    const auto holds_for = [&](const Dim& operand) { return never_negative(rest + weight * operand); };
    if (rises != (atom.kind == Atom::Kind::kMax)) return std::ranges::all_of(atom.operands, holds_for);
    // Choosing one operand loses the others, so another atom may do better.
    return std::ranges::any_of(atom.operands, holds_for) ? std::optional(true) : std::nullopt;
  }

  int attempts_left_ = 40;
};

bool is_symbol(const Dim& dim) {
  const Atom* atom = as_atom(dim);
  return atom != nullptr && atom->kind == Atom::Kind::kSymbol;
}

Dim extreme(Atom::Kind kind, const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  const auto beats = [&](const Dim& x, const Dim& y) {
    return kind == Atom::Kind::kMin ? surely_at_most(x, y) : surely_at_most(y, x);
  };
  if (beats(a, b)) return a;
  if (beats(b, a)) return b;

  const auto operands_of = [&](const Dim& side) {
    const Atom* atom = as_atom(side);
    return atom != nullptr && atom->kind == kind ? atom->operands : std::vector{side};
  };
  std::vector<Dim> kept = operands_of(a);
  for (const Dim& operand : operands_of(b)) {
    if (std::ranges::any_of(kept, [&](const Dim& other) { return beats(other, operand); })) continue;
    std::erase_if(kept, [&](const Dim& other) { return beats(operand, other); });
    kept.push_back(operand);
  }
  return kept.size() == 1 ? kept.front() : atom_of(kind, std::move(kept));
}

}  // namespace

bool surely_at_most(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return false;
  if (a.constant() && b.constant()) return a.known_least() <= b.known_least();
  if (a == b || range_of(a).high <= range_of(b).low) return true;
  if (is_symbol(a) && is_symbol(b)) return false;
  return range_of(a).low <= range_of(b).high && SignProver().never_negative(b - a);
}

Dim min(const Dim& a, const Dim& b) {
  return extreme(Atom::Kind::kMin, a, b).at_least(std::min(a.known_least(), b.known_least()));
}

Dim max(const Dim& a, const Dim& b) {
  return extreme(Atom::Kind::kMax, a, b).at_least(std::max(a.known_least(), b.known_least()));
}

Dim abs(const Dim& a) { return surely_at_most(0, a) ? a : max(a, -a).at_least(0); }

Dim is_less(const Dim& a, const Dim& b) {
  if (surely_at_most(b, a)) return 0;
  if (surely_at_most(a + 1, b)) return 1;
  return min(1, max(0, b - a));
}

Dim is_equal(const Dim& a, const Dim& b) { return 1 - is_less(a, b) - is_less(b, a); }

Dim choose(const Dim& condition, const Dim& if_true, const Dim& if_false) {
  if (condition == 1) return if_true;
  if (condition == 0) return if_false;
  // A bound that was learnt on one side need not hold on the other.
  if (if_true == if_false) return if_true.known_least() <= if_false.known_least() ? if_true : if_false;
  const Dim chosen = if_false + condition * (if_true - if_false);
  return chosen.at_least(std::min(if_true.known_least(), if_false.known_least()));
}

}  // namespace onnxsplit
