#pragma once

#include "analysis/model_analysis.h"
#include "onnxsplit/manifest.h"

// No cut falls inside a node, so a model whose body lies in one must be opened first.
namespace onnxsplit {

/// Whether most of the model is inside calls of functions, other than one call for each layer.
bool has_body_in_functions(const Model& model);

/// Throws a PlanError if nearly all of the model is inside one If, or all of it inside a function that cannot
/// be inlined. The message names the input to fix, or the obstacle.
void require_open_body(const ModelAnalysis& analysis);

}  // namespace onnxsplit
