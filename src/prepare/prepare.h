#pragma once

#include "model/model.h"
#include "offload/op_list.h"
#include "rewrite/divide.h"

namespace onnxsplit {

/// Which rewrites a command wants.
struct Rewrites {
  bool of_graph = true;    ///< those that fix inputs and bring the model's body into its main graph
  bool of_weights = true;  ///< those that slice and divide weights
  /// Whether to look for functions to inline and weights to slice, or to do only what the settings list.
  bool are_found = true;
  /// If set, the model is to be cut by its ops. So all is folded now, and planning sees what shards will
  /// hold.
  const OpList* ops = nullptr;
};

/// Rewrites a model as the settings say, and adds to them what it has found. With the settings alone, a later
/// call then makes the same model.
DividedModel prepare(Model& model, Settings& settings, const Rewrites& rewrites, const Observer& observer);

}  // namespace onnxsplit
