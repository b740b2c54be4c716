#pragma once

#include "rewrite/piece_writer.h"

namespace onnxsplit {

/// Replaces a product or a convolution by one for each piece. `bounds` has the start of each piece, and then
/// the end of the last.
void divide_product(PieceWriter& writer, NodeId id, const Division& division,
                    const std::vector<int64_t>& bounds);

}  // namespace onnxsplit
