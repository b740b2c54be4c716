#pragma once

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// Warns of each data file of a model that has several hard links, since onnx refuses to load such a file.
void warn_of_hard_links(const Model& model, const Observer& observer);

/// Says what may trouble a reader of models that point into the files of this one.
void warn_of_references(const Model& model, const Observer& observer);

}  // namespace onnxsplit
