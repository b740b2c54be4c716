// The canonical form behind Dim: a sum of terms, each an integer times a product of atoms. An atom is a
// symbol, or what a polynomial cannot express: a floor division, a min or a max of further Dims. Atoms and
// terms are sorted by their text, so the text of the whole identifies it.
#pragma once

#include <vector>

#include "shapes/dim/dim.h"

namespace onnxsplit {

/// Infinite where there is no bound. A finite bound is a whole number that a double holds exactly.
struct Range {
  double low = 0;
  double high = 0;
};

struct Atom {
  enum class Kind : uint8_t { kSymbol, kFloorDiv, kMin, kMax };
  Kind kind = Kind::kSymbol;
  std::vector<Dim> operands;
  std::string text;
  Range range;
  uint32_t newest_symbol = 0;
  size_t size = 1;
};

using Factors = std::vector<std::shared_ptr<const Atom>>;

struct Term {
  int64_t coefficient = 0;
  Factors factors;  ///< empty for the constant term, which comes last
};

using Terms = std::vector<Term>;

struct Polynomial {
  Terms terms;
  std::string text;
  Range range;
  uint32_t newest_symbol = 0;
  size_t size = 0;  ///< its atoms, at any depth
};

/// These two need a known Dim.
Terms terms_of(const Dim& dim);
Range range_of(const Dim& dim);

/// The canonical Dim for terms that are in any order.
Dim sum_of(Terms terms);
Dim atom_of(Atom::Kind kind, std::vector<Dim> operands);

/// The atom that is the whole of a Dim, or null.
const Atom* as_atom(const Dim& dim);

/// Whether a name reads as one symbol inside an expression: letters, digits, `_` and `.`.
bool is_plain_name(std::string_view name);
bool is_name_letter(char letter);

}  // namespace onnxsplit
