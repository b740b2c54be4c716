#pragma once

#include <set>

#include "base/file.h"
#include "manifest/json.h"

namespace onnxsplit {

inline constexpr uint64_t kMaxSideFileBytes = uint64_t{256} << 20;

/// Reads a config, or one of the JSON files beside it. Throws a Json::exception for one that is not JSON.
Json read_genai_json(const fs::path& path);

/// The id of the tokenizer's token for unknown text, if its files beside the config name one.
std::optional<int64_t> unknown_token_id(const fs::path& config_path, const Json& config);

/// The files that GenAI needs beside the model, as paths from the config's folder: the tokenizer's, and those
/// that the config names. A name that leads out of that folder is a PlanError, and a missing file a warning.
std::set<std::string> genai_side_files(const fs::path& config_path, const Json& config,
                                       const Observer& observer);

}  // namespace onnxsplit
