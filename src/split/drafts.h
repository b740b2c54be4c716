#pragma once

#include <memory>
#include <optional>

#include "analysis/model_analysis.h"
#include "plan/too_small.h"
#include "prepare/prepare.h"

namespace onnxsplit {

/// One variant of the model, prepared and analyzed.
struct Draft {
  Draft(Model source, Variant asked, const Rewrites& rewrites, const Observer& observer);

  Variant variant;  ///< its settings have all that was inlined, sliced and divided
  Model model;
  DividedModel divided;
  ModelAnalysis analysis;
  Positions places;  ///< where each position of the first variant's timeline is in this one's
};

/// The variants of a model, with the weights that planning has divided so far. Each is loaded once, and once
/// more after each division.
class Drafts {
 public:
  Drafts(Model source, std::vector<Variant> variants, const Rewrites& rewrites, const Observer& observer);

  [[nodiscard]] size_t size() const { return variants_.size(); }
  /// Valid until the divisions change.
  const Draft& operator[](size_t index) const { return *drafts_[index]; }

  /// Divides the weights that are in the way, in all variants. Else says why that cannot help, and only
  /// `undo_divisions` may follow.
  std::optional<TooSmall> divide(TooSmall cause);
  void undo_divisions();
  void warn_of_divisions(const Observer& observer) const;

 private:
  void load(std::optional<Model> source = {}, const Observer& observer = {});

  struct Division {
    uint64_t piece_bytes = 0;
    int tries = 0;
  };

  fs::path path_;
  std::shared_ptr<WeightStore> weights_;
  std::vector<Variant> variants_;
  Rewrites rewrites_;
  std::map<std::string, Division> divisions_;
  std::vector<std::unique_ptr<Draft>> drafts_;
};

}  // namespace onnxsplit
