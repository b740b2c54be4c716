#pragma once

#include <functional>
#include <set>

#include "analysis/model_analysis.h"
#include "rewrite/editor.h"

namespace onnxsplit {

/// A part of the analyzed model, with its sizes folded as far as a runtime will still load it. `make_part`
/// gives a new copy on each call. Adds to `opened` the inputs that it had to declare without their fixed
/// sizes. `has_given_types` says that the user has typed its edges.
Model loadable_part(const ModelAnalysis& source, const std::function<Model()>& make_part, UnusedInputs inputs,
                    std::set<std::string>& opened, bool has_given_types = false);

}  // namespace onnxsplit
