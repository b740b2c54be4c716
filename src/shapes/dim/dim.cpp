#include "shapes/dim/dim.h"

#include <algorithm>

#include "shapes/dim/polynomial.h"

#include "base/overflow.h"

namespace onnxsplit {
namespace {

constexpr int64_t kNoBound = std::numeric_limits<int64_t>::min();

Dim substitute_atom(const std::shared_ptr<const Atom>& atom, const std::function<Dim(const Dim&)>& replace) {
  if (atom->kind == Atom::Kind::kSymbol) return replace(sum_of({{.coefficient = 1, .factors = {atom}}}));
  Dim result = substitute(atom->operands.front(), replace);
  for (size_t i = 1; i < atom->operands.size(); ++i) {
    const Dim next = substitute(atom->operands[i], replace);
    if (atom->kind == Atom::Kind::kFloorDiv)
      result = floor_div(result, next);
    else
      result = atom->kind == Atom::Kind::kMin ? min(result, next) : max(result, next);
  }
  return result;
}

}  // namespace

uint32_t Dim::newest_symbol() const { return polynomial_ ? polynomial_->newest_symbol : 0; }

std::string Dim::text() const {
  if (is_constant_) return std::to_string(least_);
  return polynomial_ ? polynomial_->text : "?";
}

Dim Dim::at_least(int64_t bound) const {
  Dim bounded = *this;
  if (polynomial_) bounded.least_ = std::max(least_, bound);
  return bounded;
}

bool Dim::operator==(const Dim& other) const {
  if (is_constant_) return other.is_constant_ && least_ == other.least_;
  return polynomial_ && other.polynomial_ &&
         (polynomial_ == other.polynomial_ || polynomial_->text == other.polynomial_->text);
}

Dim operator+(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (a == 0 || b == 0) return a == 0 ? b : a;
  int64_t least = 0;
  const bool overflows = add_overflows(a.known_least(), b.known_least(), least);
  if (a.constant() && b.constant()) return overflows ? Dim() : Dim(least);
  Terms terms = terms_of(a);
  std::ranges::move(terms_of(b), std::back_inserter(terms));
  const bool bounded = !overflows && a.known_least() != kNoBound && b.known_least() != kNoBound;
  return sum_of(std::move(terms)).at_least(bounded ? least : kNoBound);
}

Dim operator-(const Dim& a) { return a * -1; }

Dim operator-(const Dim& a, const Dim& b) { return a == b ? Dim(0) : a + -b; }

Dim operator*(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (a == 1 || b == 1) return a == 1 ? b : a;
  int64_t least = 0;
  const bool overflows = multiply_overflows(a.known_least(), b.known_least(), least);
  if (a.constant() && b.constant()) return overflows ? Dim() : Dim(least);
  Terms terms;
  const Terms right_terms = terms_of(b);
  for (const Term& left : terms_of(a)) {
    for (const Term& right : right_terms) {
      Term& product = terms.emplace_back(left);
      if (multiply_overflows(left.coefficient, right.coefficient, product.coefficient)) return {};
      product.factors.insert(product.factors.end(), right.factors.begin(), right.factors.end());
    }
  }
  const bool bounded = !overflows && a.known_least() >= 0 && b.known_least() >= 0;
  return sum_of(std::move(terms)).at_least(bounded ? least : kNoBound);
}

Dim substitute(const Dim& dim, const std::function<Dim(const Dim&)>& replace) {
  if (dim.polynomial() == nullptr) return dim;
  Dim sum = 0;
  for (const Term& term : dim.polynomial()->terms) {
    Dim product = term.coefficient;
    for (const auto& atom : term.factors) product = product * substitute_atom(atom, replace);
    sum = sum + product;
  }
  return sum;
}

}  // namespace onnxsplit
