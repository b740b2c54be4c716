#pragma once

#include "analysis/size_guess.h"

namespace onnxsplit {

/// Looks for sizes of a model's inputs at which inference finds no invalid node and no empty tensor.
class SizeSearch {
 public:
  /// `shapes` is what inference gives with the sizes `fixed`. The search never changes those.
  SizeSearch(const Model& model, const Inference& shapes, const std::vector<InputToFeed>& inputs,
             DimSizes fixed);

  /// The guess for `wanted`, changed where it has to be. All calls share one limit on their work, and past
  /// that they give the best that they have.
  SizeGuess find(AxisSizes wanted);

 private:
  /// In nodes that inference visits. Only a model that no size suits uses it up.
  static constexpr int64_t kMaxWork = 2'000'000;

  /// 0 for the inputs, then one more than a node's id, and past the last node for no obstacle at all.
  using Place = size_t;

  struct Candidate {
    DimSizes chosen;  ///< the sizes that were not left to the guess
    SizeGuess guess;
    Place obstacle = 0;
  };

  /// What inference knows of the sizes at an obstacle.
  struct Clues {
    Shape dims;                     ///< those that follow from the inputs' symbols
    std::set<std::string> symbols;  ///< that they follow from, and that we may change
    std::set<int64_t> constants;    ///< the other sizes there
    bool is_complete = true;        ///< equal `dims` mean an equal outcome
  };

  Candidate assess(DimSizes chosen, AxisSizes wanted);
  Place first_obstacle(const DimSizes& sizes);
  [[nodiscard]] bool has_empty_input(const DimSizes& sizes) const;
  [[nodiscard]] Clues clues_at(const Candidate& stuck) const;
  std::optional<Candidate> get_past(const Candidate& stuck, AxisSizes wanted);

  const Model& model_;
  const Inference& shapes_;
  const std::vector<InputToFeed>& inputs_;
  DimSizes fixed_;
  std::set<Place> unavoidable_;
  int64_t work_left_ = kMaxWork;
};

}  // namespace onnxsplit
