#pragma once

#include "prove/step.h"

namespace onnxsplit::proof {

/// The weight that a Gather, a Slice or a Split takes out of another as this output, or kNone.
Number sliced_weight(NumberTable& table, const Step& step, size_t output);

}  // namespace onnxsplit::proof
