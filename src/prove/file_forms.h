#pragma once

#include "prove/fault.h"

namespace onnxsplit::proof {

/// Throws a Fault if a file differs from the source in what its flat model does not show: in fields that we
/// do not know, or in a form that a runtime refuses to load.
void require_same_form(const Model& source, const std::vector<Model>& files);

}  // namespace onnxsplit::proof
