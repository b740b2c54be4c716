// What tells a mask or a rotary table from the hidden state? Not its name, and not its cost: a lookup and a
// norm are cheap too. It is where it goes. The hidden state runs into a product with weights, while a table
// joins from the side, in layer after layer:
//
//   ids -> Gather -> Norm -> MatMul(w) -> ... Add ... Add ...
//   mask -> Cast -> Where ---------------------^-------^
//
// So we call a step light if it follows from the model's inputs with no product and no random op, and take
// those light steps that reach two or more heavy ones, and no product with weights.
#include "analysis/side_tables.h"

#include <algorithm>

#include "analysis/op_costs.h"

namespace onnxsplit {
namespace {

/// A stored table is copied with the step that reads it, so it must be small: no larger than a layer, or than
/// the heaviest weight over this. That admits the rotary tables of a long context, and no table of tokens.
constexpr uint64_t kTableDivisor = 4;

uint64_t largest_table(const ModelAnalysis& analysis) {
  uint64_t heaviest = 0;
  for (const Weight& weight : analysis.flow.weights) heaviest = std::max(heaviest, weight.bytes);

  const Timeline& timeline = analysis.timeline;
  const size_t layers = analysis.layers.list.size();
  if (layers == 0) return heaviest;
  const StepRange all_layers{.begin = timeline.embeddings().end, .end = timeline.head().begin};
  return std::max(heaviest / kTableDivisor, analysis.weight_bytes(timeline.steps(all_layers)) / layers);
}

/// Whether a node or its body has a product. Positions times frequencies is written as one, but sums nothing.
bool multiplies(const ModelAnalysis& analysis, StepId step) {
  const Node& node = analysis.node_of(step);
  if (node.is("MatMul") && !node.reads.empty()) {
    const std::optional<Shape>& left = analysis.shapes.types[node.reads.front()].shape;
    return !left || left->empty() || left->back() != 1;
  }
  if (node.is("Einsum"))
    return analysis.flow.steps[step].reads_matrix ||
           product_cost(node, analysis.shapes.types).value_or(OpCost{.flops = 1}).flops > 0;

  bool found = false;
  const auto look_at = [&](const Node& inner) { found |= is_product(inner); };
  for_each_nested(node, look_at);
  for (const uint32_t callee : called_functions(analysis.model, {analysis.flow.steps[step].node}))
    for_each_node(analysis.model.functions[callee], look_at);
  return found;
}

/// Whether a step multiplies by a matrix of weights, or may. Other readers of one look rows up, or add it.
bool is_projection(const ModelAnalysis& analysis, StepId step) {
  const Node& node = analysis.node_of(step);
  const bool is_opaque = !node.is_standard && node.callee == kNone;
  return analysis.flow.steps[step].reads_matrix && (is_opaque || multiplies(analysis, step));
}

/// Where a light step's results go, by way of light steps alone.
struct Destinations {
  bool has_weighted_product = false;
  StepId heavy_step = kNone;
  bool has_several = false;

  void add(const Destinations& more) {
    if (more.heavy_step == kNone) return;
    has_weighted_product |= more.has_weighted_product;
    has_several |= more.has_several || (heavy_step != kNone && heavy_step != more.heavy_step);
    heavy_step = more.heavy_step;
  }
};

class TableFinder {
 public:
  explicit TableFinder(const ModelAnalysis& analysis)
      : analysis_(analysis),
        steps_(analysis.flow.steps),
        is_operand_(analysis.traffic.is_shape_operand),
        is_light_(steps_.size()),
        destinations_(steps_.size()),
        is_hidden_(analysis.model.graph.values.size()) {}

  std::vector<bool> find() {
    mark_light_steps();
    trace_destinations();

    // What is worked out from the hidden state is a layer's work, however light.
    std::vector<bool> is_table(steps_.size());
    std::vector<bool> follows_hidden(steps_.size());
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (!is_light_[id]) continue;
      const Ids& before = steps_[id].before;
      follows_hidden[id] =
          std::ranges::any_of(steps_[id].sources, [&](ValueId source) { return is_hidden_[source]; }) ||
          std::ranges::any_of(before, [&](StepId maker) { return follows_hidden[maker]; });
      if (follows_hidden[id] || destinations_[id].has_weighted_product) continue;

      // A layer may trim the shared table for its own use.
      const bool adapts_table = std::ranges::any_of(before, [&](StepId maker) { return is_table[maker]; });
      is_table[id] = destinations_[id].has_several || (adapts_table && destinations_[id].heavy_step != kNone);
    }

    complete(is_table);
    return is_table;
  }

 private:
  /// Adds the light steps that tables are made from, and the sizes that are measured on them.
  void complete(std::vector<bool>& is_table) const {
    for (auto id = static_cast<StepId>(steps_.size()); id-- > 0;)
      for (const StepId maker : steps_[id].before)
        if (is_table[id] && is_light_[maker]) is_table[maker] = true;

    for (StepId id = 0; id < steps_.size(); ++id)
      if (is_operand_[id])
        is_table[id] = std::ranges::any_of(steps_[id].before, [&](StepId maker) { return is_table[maker]; });
  }

  void mark_light_steps() {
    const uint64_t max_bytes = largest_table(analysis_);
    const auto is_at_hand = [&](StepId maker) { return is_light_[maker] || is_operand_[maker]; };
    for (StepId id = 0; id < steps_.size(); ++id) {
      const Step& step = steps_[id];
      if (is_operand_[id] || step.is_random || !std::ranges::all_of(step.before, is_at_hand)) continue;
      const bool has_small_weights = std::ranges::all_of(
          step.weights, [&](WeightId weight) { return analysis_.flow.weights[weight].bytes <= max_bytes; });
      is_light_[id] = has_small_weights && !is_projection(analysis_, id) && !multiplies(analysis_, id);
    }
  }

  void trace_destinations() {
    for (auto id = static_cast<StepId>(steps_.size()); id-- > 0;) {
      if (is_operand_[id]) continue;
      for (const ValueId source : steps_[id].sources) {
        const Destinations reached =
            is_light_[id] ? destinations_[id]
                          : Destinations{.has_weighted_product = projects(id, source), .heavy_step = id};
        if (reached.has_weighted_product && has_features(source)) is_hidden_[source] = true;
        if (const StepId maker = producer_step(analysis_.model, analysis_.flow, source); maker != kNone)
          destinations_[maker].add(reached);
      }
    }
  }

  /// Whether a step multiplies this source by its weights. A fused attention takes a mask beside that.
  [[nodiscard]] bool projects(StepId reader, ValueId source) const {
    return is_projection(analysis_, reader) && (steps_[reader].sources.size() == 1 || has_features(source));
  }

  /// Whether a value has real numbers along a last axis of fixed width, as a hidden state has and a mask has
  /// not.
  [[nodiscard]] bool has_features(ValueId id) const {
    const Type& type = analysis_.shapes.types[id];
    if (is_integer(type.element) || type.element == TensorProto::BOOL) return false;
    return !type.shape || (!type.shape->empty() && type.shape->back().constant().value_or(0) > 1);
  }

  const ModelAnalysis& analysis_;
  const std::vector<Step>& steps_;
  const std::vector<bool>& is_operand_;
  std::vector<bool> is_light_;
  std::vector<Destinations> destinations_;
  std::vector<bool> is_hidden_;  // by value
};

}  // namespace

std::vector<bool> find_side_tables(const ModelAnalysis& analysis) { return TableFinder(analysis).find(); }

}  // namespace onnxsplit
