#pragma once

#include <filesystem>

#include "onnxsplit/manifest.h"
#include "onnxsplit/written_model.h"

namespace onnxsplit {

/// The flags of `onnxsplit extract`; docs/parts.md explains each.
struct ExtractOptions {
  std::vector<std::string> from;
  std::vector<std::string> to;
  std::map<std::string, std::string> renames;
  Settings settings;
};

/// Writes a part of `model` as a model of its own, and reads no other weights than that part's.
ONNXSPLIT_API WrittenModel extract(const std::filesystem::path& model, const std::filesystem::path& output,
                                   const ExtractOptions& options = {}, const Observer& observer = {});

}  // namespace onnxsplit
