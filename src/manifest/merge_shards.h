#pragma once

#include "cut/merge.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// The shards of one variant as one model, with the inputs and outputs of their source. Its path is `folder`.
Model merge_shards(const fs::path& folder, const Manifest& manifest, const std::vector<ShardSummary>& shards,
                   const std::shared_ptr<WeightStore>& weights, const Observer& observer);

/// Shards may be listed one by one, as those of a second variant must be. The manifest beside them tells.
void recognize_shards(std::vector<MergePart>& parts);

}  // namespace onnxsplit
