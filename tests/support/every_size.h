#pragma once

#include "support/splitting.h"

// Checks against ONNX Runtime on every small input, empty ones included.
namespace onnxsplit::test {

/// Splits a model with float inputs, and expects the shards to give its results wherever it runs. Each open
/// axis takes each size from 0 to 2, whatever its name is.
Split split_for_every_size(const std::string& text, const SplitOptions& options, int opset = 21);

/// Expects the inferred shape of each output to be true wherever the model runs. Each symbol takes each size
/// from 0 to 3, but no two are 0 at once. Returns the shape of the last output.
std::string shape_for_every_size(const std::string& text, int opset = 21);

}  // namespace onnxsplit::test
