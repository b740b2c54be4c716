#pragma once

#include <filesystem>

#include "onnxsplit/common.h"

namespace onnxsplit {

struct CheckReport {
  std::vector<std::string> faults;  ///< empty if all is valid
  std::vector<std::string> warnings;
};

/// Checks a model, or a folder of shards, without loading weights. Changes nothing.
ONNXSPLIT_API CheckReport check(const std::filesystem::path& model_or_folder);

ONNXSPLIT_API std::string to_json(const CheckReport& report);

}  // namespace onnxsplit
