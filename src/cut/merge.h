#pragma once

#include <set>

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// A model to be joined to others.
struct MergePart {
  Model model;
  /// Those of its outputs that the result gives even if a later part reads them.
  std::set<std::string> kept_outputs;
  /// Only if the parts are shards of one source: the names of axes that this one has from that source.
  std::optional<std::set<std::string>> source_dims;
  /// By input: the earlier output that it takes, where that has another name.
  std::map<std::string, std::string> connected;
};

/// Joins models that share a weight store, in running order, and uses them up. An input takes the latest
/// earlier output of its name. The result gives the outputs that no later part reads.
Model merge_models(std::vector<MergePart> parts, const Observer& observer);

}  // namespace onnxsplit
