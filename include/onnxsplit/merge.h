#pragma once

#include <filesystem>

#include "onnxsplit/manifest.h"
#include "onnxsplit/written_model.h"

namespace onnxsplit {

struct MergeOptions {
  std::optional<Weights> weights;
  /// Each joins an output to the inputs of another name that later models have: {output, input}.
  std::vector<std::pair<std::string, std::string>> connections;
};

/// Joins folders of shards and models, in running order, into one model. An input takes the latest earlier
/// output of its name.
ONNXSPLIT_API WrittenModel merge(const std::vector<std::filesystem::path>& sources,
                                 const std::filesystem::path& output, const MergeOptions& options = {},
                                 const Observer& observer = {});

}  // namespace onnxsplit
