#pragma once

#include <set>
#include <span>
#include <string>

#include "shapes/inference.h"

namespace onnxsplit {

/// Sums of costs stay below this, so that they cannot overflow.
inline constexpr double kMaxCost = 1e18;

/// What a count had to guess or to leave out.
struct Unknowns {
  std::vector<std::string> tensors;  ///< whose size is unknown, in running order
  std::set<std::string> ops;         ///< whose flops are
  std::vector<std::string> loops;    ///< whose number of passes is
};

struct GraphCosts {
  std::vector<uint64_t> bytes;    ///< by value; 0 for a weight
  std::vector<uint64_t> flops;    ///< by node, with its subgraphs and the function that it calls
  std::vector<uint64_t> scratch;  ///< by node: the bytes that it holds only while it runs
  Unknowns unknowns;

  std::vector<uint64_t> arena_bytes;  ///< by value: what it takes in the graph that makes it
  std::vector<ValueId> overwritten;   ///< by node: the input whose buffer it may take, or kNone
};

/// The costs of a model's graph, given its `shapes` at some sizes. Nodes that no output needs cost nothing.
/// Throws a PlanError if the sizes are so large that the costs would pass kMaxCost.
GraphCosts cost_graph(const Model& model, const Inference& shapes);

/// The moment at which the most is live.
struct Peak {
  uint64_t bytes = 0;
  NodeId node = kNone;      ///< that runs then
  ValueId largest = kNone;  ///< of the values that are live then
};

/// Of the values that `nodes` make when they run in this order. Each lives until its last reader has run or
/// overwrites it, and those in `kept` until the end.
Peak peak_of(const Graph& graph, const GraphCosts& costs, std::span<const NodeId> nodes,
             std::span<const ValueId> kept);

}  // namespace onnxsplit
