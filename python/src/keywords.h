#pragma once

#include "onnxsplit/wording.h"

namespace onnxsplit::python {

/// Messages name keywords and functions: `max_size=100`, `onnxsplit.shapes()`.
Wording in_keywords();

}  // namespace onnxsplit::python
