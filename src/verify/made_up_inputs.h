#pragma once

#include "analysis/size_search.h"
#include "verify/array.h"

namespace onnxsplit {

/// Seeded feeds for a model, the likeliest to suit it first. Where none can be made, a PlanError asks for
/// --inputs.
class MadeUpInputs {
 public:
  /// `shapes` is what inference gives with the sizes `fixed`.
  MadeUpInputs(const Model& model, const Inference& shapes, DimSizes fixed);

  /// Nothing once all have been given.
  std::optional<Feed> next();

 private:
  const Model& model_;
  const Inference& shapes_;
  std::vector<InputToFeed> inputs_;
  SizeSearch search_;
  size_t attempts_ = 0;
  std::set<DimSizes> tried_;
};

}  // namespace onnxsplit
