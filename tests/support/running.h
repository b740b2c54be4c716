#pragma once

#include "shapes/inference.h"
#include "support/models.h"
#include "verify/runtime.h"

// Models run in ONNX Runtime directly, with no part of `verify` between.
namespace onnxsplit::test {

/// Loads a model, runs it once and unloads it.
RuntimeValues run_model(const fs::path& path, const RuntimeValues& values);

/// Seeded inputs at the usual guess of the sizes, with no search.
Arrays make_up_inputs(const Model& model, const Inference& shapes);

/// Made-up inputs for `model`, and what it computes from them: its outputs, and the tensors named in `inner`.
Arrays run_source(const fs::path& model, const Strings& inner = {});

/// Made-up inputs of these sizes for `model`, with `given` in place of theirs, and its outputs for them.
Arrays run_source_at(const fs::path& model, const DimSizes& sizes, const Arrays& given = {});

/// Runs `shards` one after the other on the inputs in `values`, and expects the model's outputs to be those
/// in `values`.
void expect_same_chain(const fs::path& folder, const std::vector<ShardSummary>& shards, const Arrays& values);

/// Runs `model` on those of `values` that it takes, and expects each of its outputs to be the one in
/// `values`.
void expect_same_results(const fs::path& model, const Arrays& values);

}  // namespace onnxsplit::test
