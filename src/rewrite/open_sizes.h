#pragma once

#include <set>

#include "model/model.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// How much a runtime minds, from the most to the least.
enum class Runtime : uint8_t {
  kStrict,
  kAllowsFalseInnerSizes,  ///< a false size inside a subgraph stops some models from running, and not others
  kFollowsNoValues,        ///< runtimes follow the values of fewer computed sizes than ONNX's inference can
};

/// Whether ONNX's inference, which a runtime runs as it loads a model, finds a node that cannot run with the
/// declared sizes. Only models that are at risk are tried, and only those that ONNX's checker can judge.
bool sizes_stop_loading(const Model& model, Runtime runtime = Runtime::kStrict);

/// Declares as few inputs as it takes without their fixed sizes, so that the model loads, and returns their
/// names. Changes nothing if that does not help.
std::set<std::string> open_sizes_to_load(Model& model);

/// Declares every input and cut tensor without its fixed sizes, and returns the names of those that had one
/// to lose. The sizes that `source` declares for its own inputs stay.
std::set<std::string> open_all_sizes(Model& model, const Graph& source);

void warn_of_open_sizes(const std::set<std::string>& opened, const Observer& observer);

/// Takes the fixed sizes out of a declaration, but for those that `source` gives an input of that name.
void open_sizes(onnx::ValueInfoProto& info, const Graph& source);

}  // namespace onnxsplit
