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
};

/// The variants of a model, with the weights that planning has divided so far. A variant is loaded once, and
/// once more after each division.
class Drafts {
 public:
  /// The observer must outlive this.
  Drafts(Model source, std::vector<Variant> variants, const Rewrites& rewrites, const Observer& observer);

  [[nodiscard]] size_t size() const { return variants_.size(); }
  /// Valid until the divisions change.
  const Draft& operator[](size_t index);

  /// Divides the weights that are in the way in one variant, in all of them. Else says why that cannot help.
  std::optional<TooSmall> divide(size_t index, TooSmall cause);
  void undo_divisions();
  void warn_of_divisions(const Observer& observer);

 private:
  void load(size_t index, const Observer& observer);

  struct Division {
    uint64_t piece_bytes = 0;
    int tries = 0;
  };

  fs::path path_;
  std::shared_ptr<WeightStore> weights_;
  std::optional<Model> unused_source_;
  std::vector<Variant> variants_;
  Rewrites rewrites_;
  const Observer& observer_;
  std::map<std::string, Division> divisions_;
  std::vector<std::unique_ptr<Draft>> drafts_;
};

}  // namespace onnxsplit
