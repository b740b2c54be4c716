// Floor division in canonical form. By a constant, whole multiples move out and nested divisions fuse, so
// two stride-2 convolutions give `(h + 3)//4` however each was padded. By an expression, we try long
// division and then cancel common factors, which is what a Reshape to -1 needs.
#include <algorithm>
#include <numeric>

#include "shapes/dim/polynomial.h"

namespace onnxsplit {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();

/// Quotient and remainder, for a positive divisor.
std::pair<int64_t, int64_t> divide_whole(int64_t value, int64_t divisor) {
  const int64_t remainder = value % divisor;
  if (remainder < 0) return {(value / divisor) - 1, remainder + divisor};
  return {value / divisor, remainder};
}

/// (p//a + q)//b is (p + a*q)//(a*b).
std::optional<Dim> fuse_nested(const Terms& terms, int64_t divisor) {
  for (const Term& term : terms) {
    const Dim single = sum_of({term});
    const Atom* inner = as_atom(single);
    if (inner == nullptr || inner->kind != Atom::Kind::kFloorDiv || !inner->operands[1].constant()) continue;
    const Dim& by = inner->operands[1];
    return floor_div(inner->operands[0] + by * (sum_of(terms) - single), by * divisor);
  }
  return std::nullopt;
}

Dim divide_by_constant(const Dim& dividend, int64_t divisor) {
  Terms whole;
  Terms rest;
  int64_t common = divisor;
  for (const Term& term : terms_of(dividend)) {
    const auto [quotient, remainder] = divide_whole(term.coefficient, divisor);
    whole.push_back({.coefficient = quotient, .factors = term.factors});
    if (remainder != 0) rest.push_back({.coefficient = remainder, .factors = term.factors});
    if (!term.factors.empty()) common = std::gcd(common, remainder);
  }
  if (common == divisor) return sum_of(whole);  // what is left is a constant below the divisor
  for (Term& term : rest) term.coefficient /= common;
  divisor /= common;
  if (const auto fused = fuse_nested(rest, divisor)) return sum_of(whole) + *fused;
  const Dim remainder = sum_of(rest);
  const Range range = range_of(remainder);
  if (range.low >= 0 && range.high < static_cast<double>(divisor)) return sum_of(whole);
  return sum_of(whole) + atom_of(Atom::Kind::kFloorDiv, {remainder, divisor});
}

std::optional<Term> divide_term(const Term& term, const Term& divisor) {
  if (term.coefficient == kLowest || term.coefficient % divisor.coefficient != 0 ||
      !std::ranges::includes(term.factors, divisor.factors, {}, &Atom::text, &Atom::text))
    return std::nullopt;
  Term quotient{.coefficient = term.coefficient / divisor.coefficient};
  std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(quotient.factors), {},
                              &Atom::text, &Atom::text);
  return quotient;
}

std::optional<Dim> exact_quotient(Dim rest, const Dim& divisor) {
  constexpr int kMaxSteps = 32;
  const Term leading = terms_of(divisor).front();
  Dim quotient = 0;
  for (int step = 0; step < kMaxSteps && rest.is_known(); ++step) {
    if (rest == 0) return quotient;
    const auto next = divide_term(terms_of(rest).front(), leading);
    if (!next) break;
    quotient = quotient + sum_of({*next});
    rest = rest - sum_of({*next}) * divisor;
  }
  return std::nullopt;
}

Term common_factor(const Terms& terms) {
  Term common{.coefficient = 0, .factors = terms.front().factors};
  for (const Term& term : terms) {
    common.coefficient = term.coefficient == kLowest ? 1 : std::gcd(common.coefficient, term.coefficient);
    Factors shared;
    std::ranges::set_intersection(common.factors, term.factors, std::back_inserter(shared), {}, &Atom::text,
                                  &Atom::text);
    common.factors = std::move(shared);
  }
  return common;
}

Dim divide_by_expression(const Dim& dividend, const Dim& divisor) {
  if (const auto quotient = exact_quotient(dividend, divisor)) return *quotient;
  Terms all = terms_of(dividend);
  std::ranges::move(terms_of(divisor), std::back_inserter(all));
  if (const Dim common = sum_of({common_factor(all)}); common != 1) {
    const auto top = exact_quotient(dividend, common);
    const auto bottom = exact_quotient(divisor, common);
    if (top && bottom) return floor_div(*top, *bottom);
  }
  return atom_of(Atom::Kind::kFloorDiv, {dividend, divisor});
}

}  // namespace

Dim floor_div(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known() || b == 0) return {};
  if (b == 1) return a;
  const std::optional<int64_t> divisor = b.constant();
  if (divisor && *divisor < 0) return floor_div(-a, -b);
  if (const auto dividend = a.constant(); dividend && divisor) return divide_whole(*dividend, *divisor).first;
  const Dim quotient = divisor ? divide_by_constant(a, *divisor) : divide_by_expression(a, b);
  if (divisor && a.known_least() != kLowest)
    return quotient.at_least(divide_whole(a.known_least(), *divisor).first);
  return range_of(a).low >= 0 && range_of(b).low >= 0 ? quotient.at_least(0) : quotient;
}

Dim ceil_div(const Dim& a, const Dim& b) {
  const bool divides_evenly = floor_div(a, b) * b == a;
  if (divides_evenly) return floor_div(a, b);
  return surely_at_most(0, b) ? floor_div(a + b - 1, b) : -floor_div(-a, b);
}

Dim trunc_div(const Dim& a, const Dim& b) {
  if (!surely_at_most(0, b)) return surely_at_most(b, 0) ? -trunc_div(a, -b) : Dim();
  if (surely_at_most(0, a) || floor_div(a, b) * b == a) return floor_div(a, b);
  return floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
}

Dim floor_mod(const Dim& a, const Dim& b) {
  const Dim remainder = a - b * floor_div(a, b);
  return surely_at_most(0, b) ? remainder.at_least(0) : remainder;
}

}  // namespace onnxsplit
