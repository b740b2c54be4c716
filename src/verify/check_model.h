#pragma once

#include "model/model.h"
#include "onnxsplit/check.h"

namespace onnxsplit {

/// What a model takes and gives, and what it takes up on disk.
struct ModelOutline {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  size_t nodes = 0;
  std::vector<SourceFile> files;
};

/// Adds what is wrong with a model to `report`. Returns nothing if it does not even load.
std::optional<ModelOutline> check_model(const fs::path& path, CheckReport& report);

}  // namespace onnxsplit
