#pragma once

#include "onnxsplit/merge.h"
#include "support/models.h"

namespace onnxsplit::test {

struct Merged {
  fs::path path = scratch("merged.onnx");
  Strings warnings;
  // Each as "float[n, 4] name".
  Strings inputs;
  Strings outputs;

  /// Expects it to give what the model `equivalent` does in ONNX Runtime, at these sizes of that model's.
  void expect_like(const std::string& equivalent, const DimSizes& sizes = {}, int opset = 21) const;
};

/// Also expects that the result is valid.
Merged merge_valid(const std::vector<fs::path>& sources, const MergeOptions& options = {});

std::string merge_error(const std::vector<fs::path>& sources, const MergeOptions& options = {});

}  // namespace onnxsplit::test
