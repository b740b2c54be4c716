// A node with a body costs what its body does. Inference keeps no types from inside a body, and they may
// differ from call to call, so we make a model of the body for each node and count that in the same way.
#include "analysis/graph_costs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "analysis/op_costs.h"
#include "analysis/runtime_memory.h"
#include "analysis/traffic.h"
#include "base/messages.h"
#include "rewrite/body_model.h"
#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

/// Exporters write a `while` as a Loop with the largest count that they can.
constexpr int64_t kEndlessCount = INT32_MAX;

struct Size {
  double bytes = 0;
  bool is_known = true;
};

/// An unknown axis counts as kNominalSize, and so does the length of a string.
Size size_of_type(const Type& type) {
  if (type.items) {
    Size total;
    for (const Type& item : *type.items) {
      const Size size = size_of_type(item);
      total = {.bytes = total.bytes + size.bytes, .is_known = total.is_known && size.is_known};
    }
    return total;
  }

  const int bits = element_bits(type.element);
  const bool is_one_tensor = type.container == Container::kTensor || type.container == Container::kOptional;
  Size size{.bytes = bits > 0 ? bits / 8.0 : kNominalSize, .is_known = bits > 0 && is_one_tensor};
  for (const Dim& dim : type.shape.value_or(Shape(1))) {
    size.bytes = std::min(size.bytes * static_cast<double>(dim.constant().value_or(kNominalSize)), kMaxCost);
    size.is_known &= dim.constant().has_value();
  }
  size.bytes = std::ceil(size.bytes);
  return size;
}

std::vector<NodeId> needed_nodes(const Graph& graph) {
  std::vector<bool> is_needed(graph.values.size());
  for (const ValueId id : graph.outputs) is_needed[id] = true;

  std::vector<NodeId> nodes;
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (std::ranges::none_of(node.outputs, [&](ValueId made) { return made != kNone && is_needed[made]; }))
      continue;
    nodes.push_back(id);
    for (const ValueId read : node.reads) is_needed[read] = true;
  }
  std::ranges::reverse(nodes);
  return nodes;
}

/// What a loop's body is given, and how often it runs.
struct Passes {
  std::vector<Type> inputs;
  Dim count;
};

class CostCounter {
 public:
  CostCounter(const Model& model, const Inference& shapes)
      : model_(model), graph_(model.graph), shapes_(shapes), types_(shapes.types) {}

  GraphCosts count() {
    costs_.bytes.resize(graph_.values.size());
    costs_.arena_bytes.resize(graph_.values.size());
    costs_.overwritten.resize(graph_.nodes.size(), kNone);
    costs_.flops.resize(graph_.nodes.size());
    costs_.scratch.resize(graph_.nodes.size());
    is_read_.resize(graph_.values.size());
    for (const ValueId id : graph_.outputs) is_read_[id] = true;
    for (const Node& node : graph_.nodes)
      for (const ValueId id : node.reads) is_read_[id] = true;

    for (const ValueId id : graph_.inputs)
      if (!graph_.values[id].has_weight()) measure(id);

    const std::vector<bool> is_fused = find_fused_values(graph_);
    const std::vector<double> padding = find_padding(graph_, types_);
    for (const NodeId id : needed_nodes(graph_)) {
      const Node& node = graph_.nodes[id];
      if (node.is("Constant")) continue;  // it is a weight
      const OpCost cost = cost_of(node);
      costs_.flops[id] = counted(cost.flops);
      costs_.scratch[id] = counted(cost.scratch_bytes);
      costs_.overwritten[id] = overwritten_input(graph_, is_fused, node);
      for (const ValueId output : node.outputs) {
        if (output == kNone) continue;
        measure(output);
        if (!is_fused[output])
          costs_.arena_bytes[output] =
              in_arena(counted(padding[output] * static_cast<double>(costs_.bytes[output])));
        if (output == node.outputs.front()) costs_.scratch[id] += scratch_copies(node) * costs_.bytes[output];
      }
    }
    return std::move(costs_);
  }

 private:
  uint64_t counted(double cost) {
    total_ += std::max(cost, 0.0);
    if (std::isnan(total_) || total_ >= kMaxCost)
      fail<PlanError>("at these sizes the model's costs are too large to count; give smaller ones with {}",
                      option("workload"));
    return static_cast<uint64_t>(std::max(cost, 0.0));
  }

  void measure(ValueId id) {
    const Size size = size_of_type(types_[id]);
    costs_.bytes[id] = counted(size.bytes);
    // Some exporters name every optional output, and runtimes leave those empty.
    if (!size.is_known && is_read_[id]) costs_.unknowns.tensors.push_back(graph_.name(id));
  }

  OpCost cost_of(const Node& node) {
    // A function that stands in for a fused op is not called by a runtime that has the op.
    if (const std::optional<OpCost> cost = product_cost(node, types_)) return *cost;
    if (node.callee != kNone) return cost_of_body(call_model(model_, types_, node), node);
    if (node.is("If")) return cost_of_branches(node);
    if (const Subgraph* body = node.subgraph("body"); body != nullptr && node.is_standard)
      return cost_of_loop(node, *body);

    const bool is_known_op = node.is_standard ? !shapes_.reasons.contains(node.proto)
                                              : find_rule(node.proto->domain(), node.op, 0) != nullptr;
    if (is_product(node) || !is_known_op) costs_.unknowns.ops.insert(node.op);
    return {};
  }

  /// Of one visit. The node's own outputs are counted where the node is.
  OpCost cost_of_body(const Model& body, const Node& node) {
    GraphCosts inner = cost_graph(body, infer_shapes(body));
    Unknowns& unknowns = costs_.unknowns;
    unknowns.ops.merge(inner.unknowns.ops);
    std::ranges::move(inner.unknowns.loops, std::back_inserter(unknowns.loops));
    for (std::string& name : inner.unknowns.tensors) {
      const ValueId id = body.graph.find(name);
      const bool is_given = id != kNone && body.graph.values[id].input != nullptr;  // and so named outside
      if (!is_given) unknowns.tensors.push_back(std::move(name));
    }

    OpCost cost;
    for (const uint64_t flops : inner.flops) cost.flops += static_cast<double>(flops);
    if (node.callee != kNone || node.is("If"))
      for (const ValueId id : body.graph.outputs) inner.arena_bytes[id] = 0;
    cost.scratch_bytes =
        static_cast<double>(peak_of(body.graph, inner, needed_nodes(body.graph), body.graph.outputs).bytes);
    return cost;
  }

  /// The branch that the sizes decide on, or else the worse of the two.
  OpCost cost_of_branches(const Node& node) {
    const std::optional<int64_t> condition = input(node, 0).scalar().constant();
    OpCost worst;
    for (const Subgraph& branch : node.subgraphs) {
      if (condition && (*condition != 0) != (branch.attribute == "then_branch")) continue;
      const OpCost cost = cost_of_body(subgraph_model(model_, types_, node, branch, {}), node);
      worst = {.flops = std::max(worst.flops, cost.flops),
               .scratch_bytes = std::max(worst.scratch_bytes, cost.scratch_bytes)};
    }
    return worst;
  }

  OpCost cost_of_loop(const Node& node, const Subgraph& body) {
    const Passes passes = node.is("Loop") ? passes_of_loop(node) : passes_of_scan(node);
    OpCost cost = cost_of_body(subgraph_model(model_, types_, node, body, passes.inputs), node);

    const int64_t count = passes.count.constant().value_or(kEndlessCount);
    if (count < kEndlessCount)
      cost.flops *= static_cast<double>(std::max<int64_t>(count, 0));
    else if (cost.flops > 0)
      costs_.unknowns.loops.push_back(describe_node(*node.proto));
    return cost;
  }

  [[nodiscard]] Passes passes_of_loop(const Node& node) const {
    Passes passes{.inputs = {{.element = TensorProto::INT64, .shape = Shape()},
                             {.element = TensorProto::BOOL, .shape = Shape()}},
                  .count = input(node, 0).scalar()};
    for (size_t i = 2; i < node.inputs.size(); ++i) passes.inputs.push_back(carried(node, i, i - 2));
    return passes;
  }

  /// Also of a SequenceMap, which scans all its inputs.
  [[nodiscard]] Passes passes_of_scan(const Node& node) const {
    const onnx::AttributeProto* scanned = node.attribute("num_scan_inputs");
    const onnx::AttributeProto* axes = node.attribute("scan_input_axes");
    const int64_t states = scanned != nullptr ? std::ssize(node.inputs) - scanned->i() : 0;

    Passes passes;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Type& whole = input(node, i);
      Type& each = passes.inputs.emplace_back(
          i < states ? carried(node, i, i) : Type{.element = whole.element, .shape = whole.shape});
      if (scanned == nullptr && whole.items) passes.count = std::ssize(*whole.items);
      if (scanned == nullptr || states < 0 || i < states || !each.shape) continue;

      const int64_t rank = std::ssize(*each.shape);
      int64_t axis =
          axes != nullptr && i - states < axes->ints_size() ? axes->ints(static_cast<int>(i - states)) : 0;
      if (axis < 0) axis += rank;
      if (axis < 0 || axis >= rank) continue;
      passes.count = (*each.shape)[axis];
      each.shape->erase(each.shape->begin() + axis);
    }
    return passes;
  }

  [[nodiscard]] const Type& input(const Node& node, size_t index) const {
    static const Type kAbsent;
    return index < node.inputs.size() && node.inputs[index] != kNone ? types_[node.inputs[index]] : kAbsent;
  }

  /// What holds on every pass for a value that a loop carries: the type that it has when it comes out.
  [[nodiscard]] Type carried(const Node& node, size_t input_index, size_t output_index) const {
    const bool comes_out = output_index < node.outputs.size() && node.outputs[output_index] != kNone;
    const Type& type = comes_out ? types_[node.outputs[output_index]] : input(node, input_index);
    return {.element = type.element, .container = type.container, .shape = type.shape};
  }

  const Model& model_;
  const Graph& graph_;
  const Inference& shapes_;
  std::span<const Type> types_;
  GraphCosts costs_;
  std::vector<bool> is_read_;  // by value
  double total_ = 0;
};

}  // namespace

GraphCosts cost_graph(const Model& model, const Inference& shapes) {
  return CostCounter(model, shapes).count();
}

Peak peak_of(const Graph& graph, const GraphCosts& costs, std::span<const NodeId> nodes,
             std::span<const ValueId> kept) {
  absl::flat_hash_map<ValueId, size_t> last_read;
  for (size_t at = 0; at < nodes.size(); ++at) {
    for (const ValueId read : graph.nodes[nodes[at]].reads) last_read[read] = at;
    for (const ValueId made : graph.nodes[nodes[at]].outputs) last_read[made] = at;
  }
  for (const ValueId id : kept) last_read[id] = nodes.size();

  Peak peak;
  size_t peak_at = 0;
  uint64_t live = 0;
  std::vector<uint64_t> freed(nodes.size() + 1);
  for (size_t at = 0; at < nodes.size(); ++at) {
    for (const ValueId made : graph.nodes[nodes[at]].outputs) {
      if (made == kNone) continue;
      const size_t last = last_read[made];
      const bool is_overwritten = last < nodes.size() && costs.overwritten[nodes[last]] == made;
      live += costs.arena_bytes[made];
      freed[is_overwritten ? last - 1 : last] += costs.arena_bytes[made];
    }
    if (const uint64_t bytes = live + costs.scratch[nodes[at]]; bytes > peak.bytes) {
      peak = {.bytes = bytes, .node = nodes[at]};
      peak_at = at;
    }
    live -= freed[at];
  }

  for (const NodeId id : nodes.first(std::min(peak_at + 1, nodes.size()))) {
    for (const ValueId made : graph.nodes[id].outputs) {
      if (made == kNone || last_read[made] < peak_at) continue;
      if (peak.largest == kNone || costs.bytes[made] > costs.bytes[peak.largest]) peak.largest = made;
    }
  }
  return peak;
}

}  // namespace onnxsplit
