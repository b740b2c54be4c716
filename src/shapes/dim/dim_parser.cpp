// Recursive descent with Python's precedence. Exporters print through SymPy, which writes `floor(h/2)`
// and `floor(0.5*h)`, so values are fractions until something rounds them.
#include "shapes/dim/dim_parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "shapes/dim/polynomial.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxTextLength = 4096;
constexpr int kMaxNestingDepth = 64;
constexpr int64_t kHighestPower = 16;

struct Fraction {
  Dim top;
  Dim bottom = 1;

  [[nodiscard]] Dim floor() const { return floor_div(top, bottom); }
  Fraction operator-() const { return {.top = -top, .bottom = bottom}; }
  Fraction operator*(const Fraction& other) const {
    return {.top = top * other.top, .bottom = bottom * other.bottom};
  }
  Fraction operator/(const Fraction& other) const {
    if (other.top == 0 || other.bottom == 0) return {};
    return {.top = top * other.bottom, .bottom = bottom * other.top};
  }
  Fraction operator+(const Fraction& other) const {
    if (bottom == other.bottom) return {.top = top + other.top, .bottom = bottom};
    return {.top = top * other.bottom + other.top * bottom, .bottom = bottom * other.bottom};
  }
  Fraction operator%(const Fraction& other) const {
    return *this + -(other * Fraction{(*this / other).floor()});
  }
};

Fraction pick_extreme(bool least, const Fraction& a, const Fraction& b) {
  if (!surely_at_most(0, a.bottom) || !surely_at_most(0, b.bottom)) return {};
  const Dim left = a.top * b.bottom;
  const Dim right = b.top * a.bottom;
  return {.top = least ? min(left, right) : max(left, right), .bottom = a.bottom * b.bottom};
}

Fraction raise_to(const Fraction& base, const Fraction& exponent) {
  const int64_t count = exponent.bottom == 1 ? exponent.top.constant().value_or(-1) : -1;
  if (count < 0 || count > kHighestPower) return {};
  Fraction result{1};
  for (int64_t i = 0; i < count; ++i) result = result * base;
  return result;
}

struct NotAnExpression : std::exception {};
struct TooDeep : std::exception {};

Fraction call(const std::string& function, const std::vector<Fraction>& arguments) {
  const Fraction& x = arguments.front();
  if (function == "min" || function == "max") {
    Fraction result = x;
    for (size_t i = 1; i < arguments.size(); ++i)
      result = pick_extreme(function == "min", result, arguments[i]);
    return result;
  }
  if (arguments.size() == 1) {
    if (function == "floor" || function == "floortoint") return {x.floor()};
    if (function == "ceil" || function == "ceiling" || function == "ceiltoint")
      return {ceil_div(x.top, x.bottom)};
    if (function == "trunc" || function == "trunctoint") return {trunc_div(x.top, x.bottom)};
    if (function == "abs") return {.top = abs(x.top), .bottom = abs(x.bottom)};
  }
  if (arguments.size() == 2) {
    if (function == "mod" || function == "pythonmod") return x % arguments[1];
    if (function == "floordiv") return {(x / arguments[1]).floor()};
  }
  throw NotAnExpression();
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Dim parse() {
    const Fraction value = sum();
    if (!absl::StripAsciiWhitespace(rest_).empty()) throw NotAnExpression();
    return value.floor();  // a size is whole, so `h/2` is `h//2`
  }

 private:
  bool accept(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  void close() {
    if (!accept(")")) throw NotAnExpression();
  }

  Fraction sum() {
    Fraction value = product();
    for (;;) {
      if (accept("+"))
        value = value + product();
      else if (accept("-"))
        value = value + -product();
      else
        return value;
    }
  }

  Fraction product() {
    Fraction value = signed_power();
    for (;;) {
      if (accept("*"))
        value = value * signed_power();
      else if (accept("//"))
        value = {(value / signed_power()).floor()};
      else if (accept("/"))
        value = value / signed_power();
      else if (accept("%"))
        value = value % signed_power();
      else
        return value;
    }
  }

  Fraction signed_power() {
    if (++depth_ > kMaxNestingDepth) throw TooDeep();
    Fraction value;
    if (accept("-")) {
      value = -signed_power();
    } else if (accept("+")) {
      value = signed_power();
    } else {
      value = primary();
      if (accept("**")) value = raise_to(value, signed_power());
    }
    --depth_;
    return value;
  }

  Fraction primary() {
    if (accept("(")) {
      const Fraction value = sum();
      close();
      return value;
    }
    size_t length = 0;
    while (length < rest_.size() && is_name_letter(rest_[length])) ++length;
    const std::string word(rest_.substr(0, length));
    rest_.remove_prefix(length);
    if (!is_plain_name(word)) return number(word);
    if (!accept("(")) return {word == "None" ? Dim() : Dim::symbol(word)};
    std::vector<Fraction> arguments = {sum()};
    while (accept(",")) arguments.push_back(sum());
    close();
    return call(absl::AsciiStrToLower(word), arguments);
  }

  static Fraction number(std::string_view word) {
    if (word.empty() || word == ".") throw NotAnExpression();
    Fraction value{0};
    bool after_point = false;
    for (const char letter : word) {
      if (letter == '.' && !std::exchange(after_point, true)) continue;
      if (!absl::ascii_isdigit(letter)) throw NotAnExpression();
      value = {.top = value.top * 10 + (letter - '0'), .bottom = value.bottom * (after_point ? 10 : 1)};
    }
    return value;
  }

  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Dim parse_dim(std::string_view text) {
  const std::string_view bare = absl::StripAsciiWhitespace(text);
  if (bare.empty() || bare == "?" || text.size() > kMaxTextLength) return {};
  try {
    const Dim dim = Parser(text).parse();
    return surely_at_most(dim, -1) ? Dim() : dim.at_least(0);
  } catch (const NotAnExpression&) {
    return Dim::symbol(std::string(text));
  } catch (const TooDeep&) {
    return {};
  }
}

bool is_placeholder(std::string_view text) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"any", "auto", "dyn", "dynamic", "n/a", "nan", "nil", "none", "null",
                                       "undefined", "unk", "unknown", "unspecified", "var", "variable"});
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const bool has_letter = std::ranges::any_of(
      word, [](char letter) { return absl::ascii_isalpha(letter) || !absl::ascii_isascii(letter); });
  return !has_letter || std::ranges::find(kWords, word) != kWords.end() ||
         parse_dim(text).polynomial() == nullptr;
}

}  // namespace onnxsplit
