#pragma once

#include "onnxsplit/manifest.h"
#include "shapes/inference.h"
#include "verify/array.h"

namespace onnxsplit {

/// One set of shards, with the source as they were made from it.
struct Subject {
  /// `sizes` are for the inputs that are made up.
  Subject(Model source, Variant shards, const DimSizes& sizes, const Observer& observer);

  /// Adds what the source and the shards take beside the caller's inputs: fixed values, and a mask's lengths.
  void complete(Feed& feed) const;

  Variant variant;
  Model model;
  Arrays fixed;
  DimSizes dims;
  Inference shapes;
  std::vector<Feed> feeds;  ///< with none, inputs are made up
  std::string mask;         ///< if the shards take its lengths
  /// The source runs as the shards do: without evicting from a cache that is too short for that, or with its
  /// defaults as constants, which a runtime packs and then rounds otherwise.
  bool is_model_edited = false;
};

/// Reads each file, and gives it to the subjects that it fits. Throws a FileError for one that fits none.
void hand_out_feeds(std::vector<Subject>& subjects, const std::vector<fs::path>& paths,
                    const Observer& observer);

}  // namespace onnxsplit
