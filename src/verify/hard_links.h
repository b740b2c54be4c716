#pragma once

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// Warns of each data file of a model that has several hard links, since onnx refuses to load such a file.
void warn_of_hard_links(const Model& model, const Observer& observer);

}  // namespace onnxsplit
