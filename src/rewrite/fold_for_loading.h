#pragma once

#include "rewrite/editor.h"

namespace onnxsplit {

/// Each folds all that the one before it does.
enum class Folding : uint8_t { kIfs, kIfsAndTopK, kAll };

/// Folds the Ifs and TopKs that static input sizes decide. Without this, ONNX Runtime may refuse a shard
/// although it loads the source: it infers shapes in every branch, even in one that is never taken. With
/// `kAll`, as when the user has fixed sizes, the arithmetic on those is folded too, at any depth.
void fold_for_loading(Model& model, Folding what, UnusedInputs inputs);

}  // namespace onnxsplit
