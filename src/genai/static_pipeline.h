#pragma once

#include "manifest/json.h"
#include "model/model.h"
#include "onnxsplit/manifest.h"

// A GenAI pipeline whose stages have static shapes: one variant reads the prompt a window at a time, and the
// other makes each token.
namespace onnxsplit {

/// Completes the variants with the sizes that GenAI will feed under the config at `path`. Throws a PlanError
/// if it could not run them, or if they might generate other tokens than the model.
void fit_to_static_pipeline(const Model& model, const fs::path& path, std::vector<Variant>& variants,
                            const Observer& observer);

/// The tokens that a variant takes at once.
int64_t window_of(const Variant& variant, const Json& config);

/// Adds to a pipeline's config all that makes GenAI feed the variants of this manifest.
void configure_static_pipeline(const Model& model, const Manifest& manifest, Json& config);

/// Gives the config a pad token that no prompt holds, or warns. The tokenizer lies beside `path`.
void choose_pad_token(const fs::path& path, Json& config, const Observer& observer);

/// Names the prompts and the options for which a static pipeline with this config may give other tokens.
void warn_of_static_differences(const Json& config, const Observer& observer);

}  // namespace onnxsplit
