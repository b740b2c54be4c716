#pragma once

#include <optional>

#include "prove/numbers.h"
#include "prove/pieces.h"

namespace onnxsplit::proof {

/// A node of the source that looks ids up in a table of weights.
struct Lookup {
  Step step;
  int64_t rows = 0;
  std::optional<size_t> id_rank;
  int element = 0;  ///< of its result, if that is known
  bool has_known_ids = false;
};

/// The rows of the table of weights that a node looks ids up in; 0 if it is no such node.
int64_t rows_looked_up(const NumberTable& table, const Step& step);

/// If the node that makes `root` chooses among lookups in the pieces of a table so that it gives, for each id
/// that `whole` accepts, the row that their joined table has there: the number of the lookup in that table.
/// Else kNone. The node may also quantize what it chooses, and then so does the result.
Number chosen_lookup(NumberTable& table, Pieces& pieces, const Numbers& numbers, const Numbered& root,
                     const Lookup& whole);

}  // namespace onnxsplit::proof
