#pragma once

#include "rewrite/piece_writer.h"

namespace onnxsplit {

/// The type in which pieces of a table of this type are chosen among, or 0 if there is none.
int type_for_choosing(int element);

/// Replaces a lookup by one for each piece. `bounds` has the start of each piece, and then the end of the
/// last.
void divide_table(PieceWriter& writer, NodeId id, const Division& division,
                  const std::vector<int64_t>& bounds);

}  // namespace onnxsplit
