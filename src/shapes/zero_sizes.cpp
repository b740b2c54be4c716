// Three ops treat a size of 0 specially. Broadcast against 1 it gives 0, not the larger of the two. As an
// entry of a Reshape it copies the input's size. And ONNX Runtime skips an empty part of a Concat, whatever
// its other sizes are. Formulas that allow for all this are true but unreadable, so each rule first asks
// whether the 0 can matter: "wherever this size is 0, is that one 0 too?"
//
// Often the form shows it: `b*s` is 0 wherever `b` is. Otherwise the answer may rest on an input's symbol
// being 1 or more. We record each such symbol, and the engine then tests whether the model can run at all
// with that symbol at 0. A 0 that arithmetic makes from positive inputs, as `n - m` does, is never presumed
// away.
#include "shapes/zero_sizes.h"

#include <algorithm>

#include "shapes/dim/polynomial.h"
#include "shapes/symbols.h"

namespace onnxsplit {
namespace {

/// A network has a few sizes of feature map. Past this many we forget the oldest, to bound the work.
constexpr size_t kMaxPositiveSizes = 16;

bool divides(const Dim& factor, const Dim& multiple) {
  return floor_div(multiple, factor) * factor == multiple;
}

/// Whether a size is the largest of two or more of these symbols, so that no one of them can make it 0.
bool never_zero_by_one(const Dim& size, const std::set<std::string>& symbols) {
  const Atom* atom = as_atom(size);
  const auto is_listed = [&](const Dim& operand) { return symbols.contains(operand.text()); };
  return atom != nullptr && atom->kind == Atom::Kind::kMax &&
         std::ranges::count_if(atom->operands, is_listed) > 1;
}

/// Whether the form of `other` shows that it is 0 wherever `size` is.
bool shares_zeros(const Dim& size, const Dim& other) {
  const Terms terms = terms_of(size);
  if (terms.size() != 1) return divides(size, other);
  return std::ranges::all_of(terms.front().factors, [&](const auto& atom) {
    const Dim factor = sum_of({{.coefficient = 1, .factors = {atom}}});
    if (surely_at_most(1, factor) || divides(factor, other)) return true;
    return atom->kind == Atom::Kind::kSymbol && with_zero(other, atom->text, {}) == 0;
  });
}

}  // namespace

void ZeroSizes::note_positive(const Dim& size) {
  if (size.polynomial() == nullptr || std::ranges::find(positive_, size) != positive_.end()) return;
  if (positive_.size() == kMaxPositiveSizes) positive_.erase(positive_.begin());
  positive_.push_back(size);
}

bool ZeroSizes::zero_implies(const Dim& size, const Dim& other) {
  if (size.known_least() >= 1 || other == 0 || size == other) return true;
  if (size.polynomial() == nullptr) return false;
  // Past this, a proof takes longer than the plain form is worth.
  constexpr size_t kMaxProvedAtoms = 24;
  if (size.polynomial()->size > kMaxProvedAtoms) return false;

  const auto [answer, is_new] = answers_.try_emplace({size.text(), other.text()});
  if (is_new) {
    const Dim rest = without_positive_factors(size);
    answer->second =
        surely_at_most(1, rest) || shares_zeros(rest, other) || holds_by_presumption(rest, other);
  }
  return answer->second;
}

Dim ZeroSizes::without_positive_factors(Dim size) const {
  for (const Dim& factor : positive_)
    if (divides(factor, size)) size = floor_div(size, factor);
  return size;
}

bool ZeroSizes::holds_by_presumption(const Dim& size, const Dim& other) {
  if (presumed_.empty()) return false;
  std::set<std::string> symbols = symbols_in(size);
  std::erase_if(symbols, [&](const std::string& symbol) { return !presumed_.contains(symbol); });
  if (!surely_at_most(1, with_zero(size, "", symbols))) return false;

  if (never_zero_by_one(size, symbols)) return true;
  for (const std::string& symbol : symbols) {
    if (relied_on_.contains(symbol)) continue;
    const bool holds_anyway =
        surely_at_most(1, with_zero(size, symbol, symbols)) || with_zero(other, symbol, symbols) == 0;
    if (!holds_anyway) relied_on_.insert(symbol);
  }
  return true;
}

Dim with_zero(const Dim& size, const std::string& zeroed, const std::set<std::string>& positive) {
  return substitute(size, [&](const Dim& symbol) {
    const std::string name = symbol.text();
    if (name == zeroed) return Dim(0);
    return positive.contains(name) ? Dim::positive_symbol(name) : symbol;
  });
}

bool takes_two_zeros(const Dim& a, const Dim& b) {
  const Dim both = a + b;
  const std::set<std::string> symbols = symbols_in(both);
  return both.is_known() && both.newest_symbol() == 0 &&
         std::ranges::all_of(symbols,
                             [&](const std::string& symbol) {
                               return surely_at_most(1, with_zero(both, symbol, symbols));
                             }) &&
         surely_at_most(1, with_zero(both, "", symbols));
}

}  // namespace onnxsplit
