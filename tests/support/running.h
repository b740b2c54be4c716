#pragma once

#include "support/models.h"
#include "verify/array.h"

// Models run in ONNX Runtime directly, with no part of `verify` between.
namespace onnxsplit::test {

/// Made-up inputs for `model`, and what it computes from them: its outputs, and the tensors named in `inner`.
Arrays run_source(const fs::path& model, const Strings& inner = {});

/// Runs `model` on those of `values` that it takes, and expects each of its outputs to be the one in
/// `values`.
void expect_same_results(const fs::path& model, const Arrays& values);

}  // namespace onnxsplit::test
