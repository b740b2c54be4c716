#pragma once

#include "onnxsplit/manifest.h"
#include "shapes/inference.h"
#include "verify/array.h"

namespace onnxsplit {

/// The values that a split fixed, for the model as it was before.
Arrays fixed_arrays(const Model& model, const Settings& settings);

/// Reads .npz files and checks them against the model's inputs. One that has another value for a fixed
/// input takes a branch that the shards lack, and is passed over with a warning.
std::vector<Feed> read_feeds(const Model& model, const Inference& shapes, const std::vector<fs::path>& paths,
                             const Arrays& fixed, const Observer& observer);

}  // namespace onnxsplit
