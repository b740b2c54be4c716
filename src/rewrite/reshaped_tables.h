#pragma once

#include "model/model.h"

namespace onnxsplit {

/// Stores a table that is looked up through a Reshape with the dims that this gives it, as a compiler for
/// static models wants a quantized table to be a weight. Returns whether there was one.
bool store_reshaped_tables(Model& model);

}  // namespace onnxsplit
