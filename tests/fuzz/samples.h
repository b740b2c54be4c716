#pragma once

#include <numeric>

#include "plan/plan.h"

// The models that text is held against. The fuzzers run from the repository's root.
namespace onnxsplit::fuzz {

/// A few named layers, on which even a search for the nearest names is quick.
inline const ModelAnalysis& small_model() {
  static const Model kModel = load_model("tests/formats/v1/model.onnx");
  static const ModelAnalysis kAnalysis = analyze_model(kModel, {}, {});
  return kAnalysis;
}

/// 500 nodes, with a cache and with arithmetic on sizes.
inline const ModelAnalysis& decoder() {
  static const Model kModel = load_model("tests/models/tiny_decoder.onnx");
  static const ModelAnalysis kAnalysis = analyze_model(kModel, {}, {});
  return kAnalysis;
}

/// For options that set no limit on a shard's size.
inline void make_plan(const ModelAnalysis& analysis, const SplitOptions& options) {
  Positions places(analysis.timeline.order.size() + 1);
  std::iota(places.begin(), places.end(), 0);
  Scenario scenario{.builder = ShardBuilder(analysis), .places = places};
  plan_split({&scenario, 1}, goal_for(analysis.model, options, {}), false, {});
}

}  // namespace onnxsplit::fuzz
