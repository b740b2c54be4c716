#include "shapes/dim/polynomial.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "base/messages.h"
#include "base/overflow.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxAtoms = 96;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
using Kind = Atom::Kind;

/// Gives up the part of a bound that a double may have rounded. Below 2^52 sums and products are exact, and
/// a quotient is not rounded across an integer.
Range widened(double low, double high) {
  constexpr double kExactLimit = 0x1p52;
  return {.low = low < -kExactLimit ? -kInfinity : std::min(low, kExactLimit),
          .high = high > kExactLimit ? kInfinity : std::max(high, -kExactLimit)};
}

Range multiply(const Range& a, const Range& b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return widened(low, high);
}

Range divide(const Range& a, const Range& b) {
  if (b.low < 0) return {.low = -kInfinity, .high = kInfinity};
  const double least = std::max(b.low, 1.0);  // a valid model does not divide by zero
  if (b.low == b.high) return {.low = std::floor(a.low / least), .high = std::floor(a.high / least)};
  return {.low = std::min(0.0, std::floor(a.low / least)), .high = std::max(0.0, std::floor(a.high / least))};
}

Range range_of(Kind kind, const std::vector<Dim>& operands) {
  Range range = range_of(operands.front());
  if (kind == Kind::kFloorDiv) return divide(range, range_of(operands.back()));
  for (const Dim& operand : operands) {
    const Range next = range_of(operand);
    range.low = kind == Kind::kMin ? std::min(range.low, next.low) : std::max(range.low, next.low);
    range.high = kind == Kind::kMin ? std::min(range.high, next.high) : std::max(range.high, next.high);
  }
  return range;
}

/// An atom's text beside an operator. `binds` says that the operator would break up a division.
std::string embedded_text(const Atom& atom, bool binds) {
  const bool wrap =
      atom.kind == Kind::kSymbol ? !is_plain_name(atom.text) : atom.kind == Kind::kFloorDiv && binds;
  return wrap ? "(" + atom.text + ")" : atom.text;
}

std::string operand_text(const Dim& operand, bool binds) {
  if (const Atom* atom = as_atom(operand)) return embedded_text(*atom, binds);
  return binds && operand.constant().value_or(-1) < 0 ? "(" + operand.text() + ")" : operand.text();
}

void append_term(const Term& term, std::string& text) {
  const bool negative = term.coefficient < 0;
  const bool leading_minus = negative && text.empty();
  if (!text.empty()) text += negative ? " - " : " + ";
  if (leading_minus) text += "-";
  const uint64_t magnitude = negative ? 0 - static_cast<uint64_t>(term.coefficient) : term.coefficient;
  const bool shows_number = magnitude != 1 || term.factors.empty();
  if (shows_number) text += std::to_string(magnitude);
  const bool is_product = shows_number || leading_minus || term.factors.size() > 1;
  for (size_t i = 0; i < term.factors.size(); ++i)
    text += (i > 0 || shows_number ? "*" : "") + embedded_text(*term.factors[i], is_product);
}

std::string text_of(const Terms& terms) {
  const Term& first = terms.front();
  if (terms.size() == 1 && first.coefficient == 1 && first.factors.size() == 1) return first.factors[0]->text;
  std::string text;
  for (const bool negative : {false, true})
    for (const Term& term : terms)
      if ((term.coefficient < 0) == negative) append_term(term, text);
  return text;
}

/// Higher degrees first, then by text: an order that long division can use.
std::strong_ordering compare(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return b.size() <=> a.size();
  for (size_t i = 0; i < a.size(); ++i)
    if (const auto order = a[i]->text <=> b[i]->text; std::is_neq(order)) return order;
  return std::strong_ordering::equal;
}

/// Sorts and adds up like terms. False on overflow.
bool collect_terms(Terms& terms) {
  for (Term& term : terms) std::ranges::sort(term.factors, {}, &Atom::text);
  std::ranges::sort(terms,
                    [](const Term& a, const Term& b) { return std::is_lt(compare(a.factors, b.factors)); });
  Terms collected;
  for (Term& term : terms) {
    if (collected.empty() || std::is_neq(compare(collected.back().factors, term.factors)))
      collected.push_back(std::move(term));
    else if (add_overflows(collected.back().coefficient, term.coefficient, collected.back().coefficient))
      return false;
  }
  std::erase_if(collected, [](const Term& term) { return term.coefficient == 0; });
  terms = std::move(collected);
  return true;
}

Dim dim_of(Atom atom) {
  return sum_of({{.coefficient = 1, .factors = {std::make_shared<Atom>(std::move(atom))}}});
}

}  // namespace

Dim Dim::symbol(std::string name, uint32_t serial) {
  return dim_of({.text = std::move(name), .range = {.low = 0, .high = kInfinity}, .newest_symbol = serial})
      .at_least(0);
}

Dim Dim::positive_symbol(std::string name) {
  return dim_of({.text = std::move(name), .range = {.low = 1, .high = kInfinity}}).at_least(1);
}

Terms terms_of(const Dim& dim) {
  if (dim.polynomial() != nullptr) return dim.polynomial()->terms;
  return dim == 0 ? Terms{} : Terms{{.coefficient = dim.known_least()}};
}

Range range_of(const Dim& dim) {
  const auto least = static_cast<double>(dim.known_least());
  const Range bound = widened(least, least);
  if (dim.polynomial() == nullptr) return bound;
  const Range& range = dim.polynomial()->range;
  return {.low = std::max(range.low, bound.low), .high = range.high};
}

Dim sum_of(Terms terms) {
  if (!collect_terms(terms)) return {};
  if (terms.empty()) return 0;
  if (terms.front().factors.empty()) return terms.front().coefficient;
  Polynomial sum;
  for (const Term& term : terms) {
    Range range = range_of(term.coefficient);
    for (const auto& atom : term.factors) {
      range = multiply(range, atom->range);
      sum.size += atom->size;
      sum.newest_symbol = std::max(sum.newest_symbol, atom->newest_symbol);
    }
    sum.range = widened(sum.range.low + range.low, sum.range.high + range.high);
  }
  if (sum.size > kMaxAtoms) return {};
  sum.text = text_of(terms);
  sum.terms = std::move(terms);
  return Dim(std::make_shared<const Polynomial>(std::move(sum)));
}

Dim atom_of(Kind kind, std::vector<Dim> operands) {
  Atom atom{.kind = kind, .range = range_of(kind, operands)};
  std::vector<std::string> texts;
  for (const Dim& operand : operands) {
    texts.push_back(operand_text(operand, kind == Kind::kFloorDiv));
    atom.newest_symbol = std::max(atom.newest_symbol, operand.newest_symbol());
    if (operand.polynomial() != nullptr) atom.size += operand.polynomial()->size;
  }
  if (kind == Kind::kFloorDiv) {
    atom.text = fmt::to_string(fmt::join(texts, "//"));
  } else {
    std::ranges::sort(texts);
    atom.text = fmt::format("{}({})", kind == Kind::kMin ? "min" : "max", fmt::join(texts, ", "));
  }
  atom.operands = std::move(operands);
  return dim_of(std::move(atom));
}

const Atom* as_atom(const Dim& dim) {
  if (dim.polynomial() == nullptr || dim.polynomial()->terms.size() != 1) return nullptr;
  const Term& term = dim.polynomial()->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

bool is_name_letter(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || letter == '.' || !absl::ascii_isascii(letter);
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) && name[0] != '.' &&
         std::ranges::all_of(name, is_name_letter);
}

}  // namespace onnxsplit
