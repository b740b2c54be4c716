#pragma once

#include "genai/config.h"
#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// What a static pipeline is fed in the place of its source's mask, which is empty if there is none.
struct FixedLength {
  std::string mask;
  int64_t cache_length = 0;
};

/// Throws a PlanError unless the model surely gives the same logits when it reads its prompt in padded
/// windows. `settings` fix all its sizes.
void require_same_in_windows(const Model& source, const Settings& settings, const Bindings& bindings,
                             const FixedLength& fixed, const Observer& observer);

}  // namespace onnxsplit
