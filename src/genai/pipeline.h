#pragma once

#include "manifest/result.h"

namespace onnxsplit {

/// Adds to a result a genai_config.json that runs its shards as a pipeline, made from the one at `config`,
/// and the files that it needs from beside that.
void add_genai_pipeline(Result& result, const Model& model, const fs::path& config, const fs::path& folder,
                        const Observer& observer);

}  // namespace onnxsplit
