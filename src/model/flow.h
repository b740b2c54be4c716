#pragma once

#include "model/model.h"

namespace onnxsplit {

using StepId = uint32_t;
using WeightId = uint32_t;

/// Stored values that a shard holds once, however many of its nodes read them: an initializer, or the
/// tensors and long lists inside a node or a function.
struct Weight {
  std::string_view name;
  uint64_t bytes = 0;
  /// The largest of its tensors, or an empty one if it has only lists.
  const TensorProto* tensor = &TensorProto::default_instance();
  uint32_t readers = 0;  ///< how many steps read it

  /// Whether it has two or more long dimensions, as a bias or a norm's gain does not.
  [[nodiscard]] bool is_matrix() const;
};

/// A node that runs in exactly one shard. The others are copied to each shard that reads them.
struct Step {
  NodeId node = kNone;
  Ids sources;                ///< the varying values that it reads, seen through DequantizeLinear
  Ids weights;                ///< seen through whatever is computed from constants alone
  Ids before;                 ///< the steps that make its sources
  Ids after;                  ///< the steps that read what it makes
  StepId stays_with = kNone;  ///< for a QuantizeLinear, the step that makes what it quantizes
  bool reads_matrix = false;
  bool is_random = false;
};

/// The model as layer finding and planning see it: steps, and the varying values between them.
/// Nodes that no output depends on are left out.
struct Flow {
  std::vector<Step> steps;  ///< in topological order
  std::vector<Weight> weights;
  std::vector<StepId> step_of;  ///< by node; kNone for one that is no step
  std::vector<bool> varies;     ///< by value: it depends on an input, a random op or a placed node
  std::vector<Ids> readers;     ///< by value: the steps that have it as a source
  Ids output_weights;           ///< those behind outputs that no step makes
};

/// `is_placed` is by node, or empty. Those nodes are steps even if they compute constants.
Flow trace_flow(const Model& model, const std::vector<bool>& is_placed = {});

/// Whether each shard that reads this node's outputs gets its own copy of the node.
bool is_copied(const Flow& flow, const Node& node);

/// The step that makes a value, or kNone.
StepId producer_step(const Model& model, const Flow& flow, ValueId value);

/// The bytes of the distinct weights in a list.
uint64_t distinct_bytes(const Flow& flow, std::vector<WeightId> weights);

}  // namespace onnxsplit
