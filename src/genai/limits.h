#pragma once

#include "manifest/json.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// Throws a PlanError if GenAI could not run these shards as a pipeline under the source's `config`.
void require_runnable_pipeline(const Manifest& manifest, const Json& config);

/// Names each way in which the pipeline will behave otherwise than the model of the source's `config`,
/// on texts of up to `context_length` tokens.
void warn_of_pipeline_differences(const Json& config, int64_t context_length, const Observer& observer);

}  // namespace onnxsplit
