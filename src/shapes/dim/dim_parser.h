#pragma once

#include <string_view>

#include "shapes/dim/dim.h"

namespace onnxsplit {

/// Reads a dim_param. Text that is no expression is one symbol. The result is unknown for "?", "None",
/// "" and a negative size, on overflow or division by zero, and for text that is too long or too deep.
Dim parse_dim(std::string_view text);

/// Whether a dim_param says only that a size is open: `?`, `*`, `dynamic`, `N/A` and the like, or a number.
/// Two axes of such a name need not be equal.
bool is_placeholder(std::string_view text);

}  // namespace onnxsplit
