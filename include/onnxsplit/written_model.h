#pragma once

#include "onnxsplit/common.h"

namespace onnxsplit {

/// A model that `extract` or `merge` wrote. The fields mean what they do for a shard in a manifest.
struct WrittenModel {
  std::string file;
  std::vector<std::string> data_files;
  std::size_t nodes = 0;
  std::uint64_t weight_bytes = 0;
  std::uint64_t file_bytes = 0;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

ONNXSPLIT_API std::string to_json(const WrittenModel& model);

}  // namespace onnxsplit
