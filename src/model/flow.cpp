#include "model/flow.h"

#include <algorithm>

#include "base/sorted.h"

namespace onnxsplit {
namespace {

bool is_dequantize(const Node& node) { return node.op == "DequantizeLinear" && node.callee == kNone; }

/// Whether a value is known, without inference, to be a stored `false`.
bool is_stored_false(const Graph& graph, ValueId id) {
  const Value& value = graph.values[id];
  const TensorProto* tensor = value.input == nullptr ? value.initializer : nullptr;
  if (value.producer != kNone && graph.nodes[value.producer].is("Constant"))
    if (const auto* attribute = graph.nodes[value.producer].attribute("value")) tensor = &attribute->t();
  return tensor != nullptr && read_integers(*tensor) == std::vector<int64_t>{0};
}

class Tracer {
 public:
  explicit Tracer(const Model& model)
      : model_(model),
        graph_(model.graph),
        random_functions_(model.functions.size()),
        weight_of_value_(graph_.values.size(), kNone),
        weight_of_node_(graph_.nodes.size(), kNone),
        weight_of_function_(model.functions.size(), kNone),
        visited_by_(graph_.values.size(), kNone) {}

  Flow trace() {
    flow_.step_of.assign(graph_.nodes.size(), kNone);
    flow_.varies.assign(graph_.values.size(), false);
    flow_.readers.resize(graph_.values.size());
    flow_.steps.reserve(graph_.nodes.size());
    for (const ValueId input : graph_.inputs) flow_.varies[input] = model_.is_input(input);
    const std::vector<bool> live = live_nodes();
    for (NodeId id = 0; id < graph_.nodes.size(); ++id)
      if (live[id] && mark_varying(graph_.nodes[id]) && runs_once(graph_.nodes[id])) add_step(id);
    Ids made_by_no_step;
    for (const ValueId output : graph_.outputs)
      if (producer_step(model_, flow_, output) == kNone) made_by_no_step.push_back(output);
    Step outputs;
    gather(made_by_no_step, outputs);
    flow_.output_weights = outputs.weights;
    return std::move(flow_);
  }

 private:
  [[nodiscard]] std::vector<bool> live_nodes() const {
    std::vector<bool> live(graph_.nodes.size());
    const auto need = [&](ValueId id) {
      if (graph_.values[id].producer != kNone) live[graph_.values[id].producer] = true;
    };
    std::ranges::for_each(graph_.outputs, need);
    for (size_t id = graph_.nodes.size(); id-- > 0;)
      if (live[id]) std::ranges::for_each(graph_.nodes[id].reads, need);
    return live;
  }

  bool is_random(const Graph& graph, const Node& node) {
    const auto holds_random = [&](const Graph& body) {
      return std::ranges::any_of(body.nodes, [&](const Node& inner) { return is_random(body, inner); });
    };
    if (node.callee != kNone) {
      std::optional<bool>& known = random_functions_[node.callee];
      if (!known) known = holds_random(model_.functions[node.callee].body);
      if (*known) return true;
    }
    if (node.is("Dropout"))
      return node.inputs.size() > 2 && node.inputs[2] != kNone && !is_stored_false(graph, node.inputs[2]);
    return node.op.starts_with("Random") || node.is("Bernoulli") || node.is("Multinomial") ||
           std::ranges::any_of(node.subgraphs, holds_random, &Subgraph::graph);
  }

  bool mark_varying(const Node& node) {
    const bool random = is_random(graph_, node);
    if (!random && std::ranges::none_of(node.reads, [&](ValueId id) { return flow_.varies[id]; }))
      return false;
    for (const ValueId output : node.outputs)
      if (output != kNone) flow_.varies[output] = true;
    return true;
  }

  /// A DequantizeLinear that gives a model output needs one shard to answer for it.
  [[nodiscard]] bool runs_once(const Node& node) const {
    return !is_dequantize(node) || std::ranges::any_of(node.outputs, [&](ValueId id) {
      return id != kNone && graph_.values[id].output != nullptr;
    });
  }

  void add_step(NodeId node_id) {
    const auto id = static_cast<StepId>(flow_.steps.size());
    const Node& node = graph_.nodes[node_id];
    Step step{.node = node_id, .is_random = is_random(graph_, node)};
    add_held_weights(node_id, step);
    gather(node.reads, step);
    for (const WeightId weight : step.weights) {
      ++flow_.weights[weight].readers;
      step.reads_matrix |= flow_.weights[weight].is_matrix();
    }
    for (const ValueId source : step.sources) {
      flow_.readers[source].push_back(id);
      if (const StepId maker = producer_step(model_, flow_, source); maker != kNone)
        step.before.push_back(maker);
    }
    sort_unique(step.before);
    for (const StepId maker : step.before) flow_.steps[maker].after.push_back(id);
    if ((node.op == "QuantizeLinear" || is_dequantize(node)) && step.before.size() == 1)
      step.stays_with = step.before.front();
    flow_.step_of[node_id] = id;
    flow_.steps.push_back(std::move(step));
  }

  /// Walks back from `pending` through copied nodes, to the sources and weights behind them.
  void gather(Ids pending, Step& step) {
    const auto visitor = static_cast<StepId>(flow_.steps.size());
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (std::exchange(visited_by_[id], visitor) == visitor) continue;
      const Value& value = graph_.values[id];
      if (value.initializer != nullptr)
        add_weight(weight_of_value_[id], value.name, *value.initializer, step);
      if (value.sparse != nullptr) add_weight(weight_of_value_[id], value.name, *value.sparse, step);
      if (value.producer != kNone && is_copied(flow_, graph_.nodes[value.producer])) {
        add_held_weights(value.producer, step);
        const Ids& reads = graph_.nodes[value.producer].reads;
        pending.insert(pending.end(), reads.begin(), reads.end());
      } else if (flow_.varies[id]) {
        step.sources.push_back(id);
      }
    }
    sort_unique(step.sources);
    sort_unique(step.weights);
  }

  void add_held_weights(NodeId id, Step& step) {
    const onnx::NodeProto& node = *graph_.nodes[id].proto;
    if (node.attribute_size() > 0) add_weight(weight_of_node_[id], node.output(0), node, step);
    if (model_.functions.empty()) return;
    for (const uint32_t callee : called_functions(model_, {id})) {
      const onnx::FunctionProto& function = *model_.functions[callee].proto;
      add_weight(weight_of_function_[callee], function.name(), function, step);
    }
  }

  void add_weight(WeightId& id, std::string_view name, const auto& holder, Step& step) {
    if (id == kNone) {
      Weight weight{.name = name};
      uint64_t largest = 0;
      for_each_tensor(holder, [&](const TensorProto& tensor) {
        const uint64_t bytes = tensor_bytes(tensor);
        weight.bytes += bytes;
        if (bytes >= largest) weight.tensor = &tensor;
        largest = std::max(largest, bytes);
      });
      if (weight.tensor == nullptr) return;
      id = static_cast<WeightId>(flow_.weights.size());
      flow_.weights.push_back(weight);
    }
    step.weights.push_back(id);
  }

  const Model& model_;
  const Graph& graph_;
  Flow flow_;
  std::vector<std::optional<bool>> random_functions_;
  std::vector<WeightId> weight_of_value_;
  std::vector<WeightId> weight_of_node_;
  std::vector<WeightId> weight_of_function_;
  std::vector<StepId> visited_by_;
};

}  // namespace

bool Weight::is_matrix() const {
  return std::ranges::count_if(tensor->dims(), [](int64_t dim) { return dim > 1; }) >= 2;
}

Flow trace_flow(const Model& model) { return Tracer(model).trace(); }

bool is_copied(const Flow& flow, const Node& node) {
  return is_dequantize(node) ||
         std::ranges::none_of(node.outputs, [&](ValueId id) { return id != kNone && flow.varies[id]; });
}

StepId producer_step(const Model& model, const Flow& flow, ValueId value) {
  const NodeId producer = model.graph.values[value].producer;
  return producer == kNone ? kNone : flow.step_of[producer];
}

uint64_t distinct_bytes(const Flow& flow, std::vector<WeightId> weights) {
  sort_unique(weights);
  uint64_t bytes = 0;
  for (const WeightId id : weights) bytes += flow.weights[id].bytes;
  return bytes;
}

}  // namespace onnxsplit
