#pragma once

#include <functional>

#include "verify/run_edits.h"

namespace onnxsplit {

/// A run of the whole model, which the shards have to repeat.
struct Reference {
  std::string origin;  ///< of the inputs
  RuntimeValues inputs;
  RuntimeValues outputs;
};

/// Gives one feed after another to try, and then nothing.
using FeedSource = std::function<std::optional<Feed>()>;

/// From a model's inputs to its outputs.
using ModelRun = std::function<RuntimeValues(const RuntimeValues&)>;

/// With no edits, the runtime reads the model's own file. Throws a LoadError that says what can help.
Session open_whole_model(const Model& model, const RunEdits& edits, const Hardware& hardware);

/// Runs the model on the first feed that it accepts, and on a few more if that leaves an output empty or all
/// NaN. Throws a RuntimeError if it accepts none.
Reference run_reference(const ModelRun& run_whole, const FeedSource& next_feed, const Observer& observer);

}  // namespace onnxsplit
