#pragma once

#include "analysis/model_analysis.h"
#include "plan/partition.h"

namespace onnxsplit {

/// Where each part of a partition starts, given where each of the segments does.
Positions starts_of(const Partition& partition, const Positions& places);

/// What a cut would mean at each position of the timeline.
class CutPoints {
 public:
  explicit CutPoints(const ModelAnalysis& analysis);

  /// The start of a range, and each place in it where a cut parts no QuantizeLinear from its producer.
  /// With `typed_only`, also only where the type of all that crosses is known.
  [[nodiscard]] Positions inside(const StepRange& range, bool typed_only) const;
  /// The start of a range, and those of the layers in it but for the first.
  [[nodiscard]] Positions between_layers(const StepRange& range) const;
  /// One place between each two steps of a range that read a matrix: where the least crosses.
  [[nodiscard]] Positions between_matrices(const StepRange& range) const;

  /// The segments that start at `starts` and run to `end`, each with the weights that it reads.
  [[nodiscard]] PartitionProblem problem(const Positions& starts, size_t end) const;

 private:
  const ModelAnalysis& analysis_;
  std::vector<uint64_t> crossing_;
  std::vector<uint64_t> untyped_;
};

}  // namespace onnxsplit
