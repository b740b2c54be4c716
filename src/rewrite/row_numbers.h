#pragma once

#include "rewrite/piece_writer.h"

namespace onnxsplit {

/// Whether the lists that would turn the ids into int32 take more than the division's room.
bool needs_int64_arithmetic(const TypedNode& lookup, const Division& division);

/// Adds nodes that give the row for each id of a lookup, as int32 and counted from the front. An id that the
/// table lacks fails if it fails in the lookup itself, and else gives `rows`.
std::string add_row_numbers(PieceWriter& writer, const TypedNode& lookup, const Division& division);

}  // namespace onnxsplit
