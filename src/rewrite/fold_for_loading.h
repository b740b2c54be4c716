#pragma once

#include "rewrite/editor.h"
#include "rewrite/fold_sizes.h"

namespace onnxsplit {

/// Folds the Ifs and TopKs that static input sizes decide. Without this, ONNX Runtime may refuse a shard
/// although it loads the source: it infers shapes in every branch, even in one that is never taken. With
/// `kSizes`, the arithmetic on sizes and small constants is folded too, at any depth.
void fold_for_loading(Model& model, Folding what, UnusedInputs inputs, const DimSizes& dims = {});

}  // namespace onnxsplit
