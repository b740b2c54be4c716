#pragma once

#include <unordered_map>

#include "model/payload.h"

namespace onnxsplit {

/// A large field of a tensor, such as raw_data, that was passed over.
struct SkippedField {
  int number = 0;
  uint64_t offset = 0;
  uint64_t length = 0;
};

using SkippedFields = std::unordered_map<const TensorProto*, std::vector<SkippedField>>;

/// Parses all of a model's file but for large tensor values, and says where those lie.
SkippedFields read_model_proto(const SourceFile& source, onnx::ModelProto& model);

}  // namespace onnxsplit
