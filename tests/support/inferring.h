#pragma once

#include "support/models.h"

namespace onnxsplit::test {

/// The inferred type of `y`, as in "float[n, 4]", in a graph of these inputs and nodes. Short for constants:
/// `$[1, 2]` is an int64 list, `$3` an int64 scalar and `$0.5` a float scalar.
std::string type_of_y(const std::string& inputs, const std::string& nodes, int opset = 21);

/// What inference finds invalid in such a graph.
std::string invalid_in(const std::string& inputs, const std::string& nodes, int opset = 21);

/// Runs such a graph in ONNX Runtime with these sizes, and expects each inferred shape to be exact and true.
void expect_runtime_agrees(const std::string& inputs, const std::string& nodes, const DimSizes& sizes,
                           int opset = 21);

}  // namespace onnxsplit::test
