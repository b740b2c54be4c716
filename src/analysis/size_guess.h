#pragma once

#include "shapes/inference.h"

namespace onnxsplit {

/// An input that has to be made up.
struct InputToFeed {
  ValueId id = kNone;
  std::string name;
  int element = 0;
  Shape shape;

  [[nodiscard]] bool is_named(std::string_view part) const;
  [[nodiscard]] bool is_cache() const { return onnxsplit::is_cache(name, shape.size()); }
};

/// Throws a PlanError for an input of a type that we cannot make up.
std::vector<InputToFeed> inputs_to_feed(const Model& model, const Inference& shapes);

/// The size to try for each kind of axis. 0 leaves it to the usual guess.
struct AxisSizes {
  int64_t batch = 0;
  int64_t length = 0;  ///< of a text or a signal
  int64_t side = 0;    ///< of an image
};

struct SizeGuess {
  DimSizes sizes;  ///< of each symbol of the inputs
  int64_t past_length = 0;
  int64_t tokens_length = 0;
};

/// Gives a size to each symbol that `settled` lacks, from the inputs' names and ranks alone.
SizeGuess guess_sizes(const std::vector<InputToFeed>& inputs, DimSizes settled, AxisSizes wanted = {});

/// Nothing while one of its symbols has no size.
std::optional<int64_t> size_under(const DimSizes& sizes, const Dim& dim);

}  // namespace onnxsplit
