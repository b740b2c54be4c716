#pragma once

#include "rewrite/editor.h"

namespace onnxsplit {

/// Each settles all that the one before it does.
enum class Settle : uint8_t { kIfs, kIfsAndTopK, kAll };

/// Makes a model whose inputs may be declared with more sizes than their source's load wherever that did.
///
/// A runtime infers shapes in every branch, and refuses the model if one of them cannot run, even one that
/// is never taken. So an If that the sizes decide is replaced by its branch. With `kAll`, as when the
/// user has fixed sizes, the arithmetic on those is folded away too, also in subgraphs and functions.
void settle_sizes(Model& model, Settle what, UnusedInputs inputs);

}  // namespace onnxsplit
