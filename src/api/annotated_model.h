#pragma once

#include "shapes/inference.h"

namespace onnxsplit {

/// Writes the model with inferred value_info, so that it loads where it is written. Uses the model up.
void write_annotated_model(Model model, const Inference& shapes, const fs::path& path,
                           const Observer& observer);

}  // namespace onnxsplit
