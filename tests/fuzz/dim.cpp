// Any text: printing an expression and reading it back must keep its value.
#include <cstdlib>

#include "shapes/dim/dim_parser.h"
#include "shapes/dim/polynomial.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  const Dim dim = parse_dim({reinterpret_cast<const char*>(data), size});
  if (as_atom(dim) != nullptr && as_atom(dim)->kind == Atom::Kind::kSymbol) return 0;
  const auto size_of = [](const Dim& symbol) { return Dim(symbol.text().back() & 7); };
  const Dim before = substitute(dim, size_of);
  const Dim after = substitute(parse_dim(dim.text()), size_of);
  if (before.is_known() && after.is_known() && before != after) std::abort();
  return 0;
}
