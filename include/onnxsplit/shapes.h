#pragma once

#include <filesystem>

#include "onnxsplit/common.h"

namespace onnxsplit {

struct ShapeOptions {
  DimSizes dims;
  std::filesystem::path output;  ///< if set, the model is written here with inferred value_info
};

struct InferredTensor : Tensor {
  bool exact = false;  ///< every dimension follows from the dimensions of the model's inputs
};

struct ShapeReport {
  std::vector<InferredTensor> tensors;            ///< each node output, in running order
  std::map<std::string, std::size_t> blocked_by;  ///< op -> how many tensors it left open
};

ONNXSPLIT_API ShapeReport shapes(const std::filesystem::path& model, const ShapeOptions& options = {},
                                 const Observer& observer = {});

ONNXSPLIT_API std::string to_json(const ShapeReport& report);

}  // namespace onnxsplit
