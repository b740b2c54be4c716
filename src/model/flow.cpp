// Which nodes does a plan have to place? Only those whose results vary with the model's inputs, or at random.
// We call them steps. A node that is computed from constants alone is copied into each shard that reads it,
// so its weights are charged to the steps that read it:
//
//   d = DequantizeLinear(w, scale)    copied
//   t = Transpose(d)                  copied
//   y = MatMul(x, t)                  a step, with the source x and the weights w and scale
//
// A DequantizeLinear is copied even if it varies, so that what crosses a cut is the quantized tensor.
//
// Each step walks back through the copied nodes that it reads. Where the walks of several steps would meet,
// we walk once and keep what lies behind that node, so that a long shared chain costs its length only once.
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

/// What a walk back through copied nodes ends at.
struct Origins {
  Ids sources;
  Ids weights;
};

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

  Flow trace(const std::vector<bool>& is_placed) {
    flow_.step_of.assign(graph_.nodes.size(), kNone);
    flow_.varies.assign(graph_.values.size(), false);
    flow_.readers.resize(graph_.values.size());
    flow_.steps.reserve(graph_.nodes.size());

    for (const ValueId input : graph_.inputs) flow_.varies[input] = model_.is_input(input);
    const std::vector<bool> live = live_nodes();
    std::vector<bool> is_step(graph_.nodes.size());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id)
      is_step[id] = live[id] && mark_varying(graph_.nodes[id], !is_placed.empty() && is_placed[id]) &&
                    runs_once(graph_.nodes[id]);

    const std::vector<bool> is_shared = shared_copies(live, is_step);
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (is_shared[id]) behind_shared_.emplace(id, origins_of_node(id));
      if (is_step[id]) add_step(id);
    }

    Ids made_by_no_step;
    for (const ValueId output : graph_.outputs)
      if (producer_step(model_, flow_, output) == kNone) made_by_no_step.push_back(output);
    flow_.output_weights = walk_back(made_by_no_step, {}).weights;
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
      const Function& function = model_.functions[node.callee];
      if (!known)
        known = holds_random(function.body) || std::ranges::any_of(function.default_graphs, holds_random);
      if (*known) return true;
    }
    if (node.is("Dropout"))
      return node.inputs.size() > 2 && node.inputs[2] != kNone && !is_stored_false(graph, node.inputs[2]);
    return node.op.starts_with("Random") || node.is("Bernoulli") || node.is("Multinomial") ||
           std::ranges::any_of(node.subgraphs, holds_random, &Subgraph::graph);
  }

  bool mark_varying(const Node& node, bool is_placed) {
    if (!is_placed && !is_random(graph_, node) &&
        std::ranges::none_of(node.reads, [&](ValueId id) { return flow_.varies[id]; }))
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

  /// By node: whether it is a copied one at which two walks meet. Each step starts a walk, and so does each
  /// such node. A node that reads nothing ends all walks anyway.
  [[nodiscard]] std::vector<bool> shared_copies(const std::vector<bool>& live,
                                                const std::vector<bool>& is_step) const {
    std::vector<bool> is_shared(graph_.nodes.size());
    std::vector<NodeId> walked_from(graph_.nodes.size(), kNone);
    for (auto id = static_cast<NodeId>(graph_.nodes.size()); id-- > 0;) {
      if (!live[id]) continue;
      const bool starts_walk = is_step[id] || is_shared[id] || walked_from[id] == kNone;
      const NodeId start = starts_walk ? id : walked_from[id];
      for (const ValueId read : graph_.nodes[id].reads) {
        const NodeId producer = graph_.values[read].producer;
        if (producer == kNone || graph_.nodes[producer].reads.empty() ||
            !is_copied(flow_, graph_.nodes[producer]))
          continue;
        const NodeId other_start = std::exchange(walked_from[producer], start);
        if (is_step[producer] || (other_start != kNone && other_start != start)) is_shared[producer] = true;
      }
    }
    return is_shared;
  }

  void add_step(NodeId node_id) {
    const auto id = static_cast<StepId>(flow_.steps.size());
    const Node& node = graph_.nodes[node_id];
    Origins origins = origins_of_node(node_id);
    Step step{.node = node_id,
              .sources = std::move(origins.sources),
              .weights = std::move(origins.weights),
              .is_random = is_random(graph_, node)};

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

  Origins origins_of_node(NodeId id) {
    Origins held;
    add_held_weights(id, held.weights);
    return walk_back(graph_.nodes[id].reads, std::move(held));
  }

  /// Adds to `found` the sources and weights behind the `pending` values.
  Origins walk_back(Ids pending, Origins found) {
    const auto append = [](Ids& list, const Ids& more) { list.insert(list.end(), more.begin(), more.end()); };
    ++walks_;
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (std::exchange(visited_by_[id], walks_) == walks_) continue;

      const Value& value = graph_.values[id];
      if (value.initializer != nullptr)
        add_weight(weight_of_value_[id], value.name, *value.initializer, found.weights);
      if (value.sparse != nullptr) add_weight(weight_of_value_[id], value.name, *value.sparse, found.weights);

      if (value.producer == kNone || !is_copied(flow_, graph_.nodes[value.producer])) {
        if (flow_.varies[id]) found.sources.push_back(id);
      } else if (const auto shared = behind_shared_.find(value.producer); shared != behind_shared_.end()) {
        append(found.sources, shared->second.sources);
        append(found.weights, shared->second.weights);
      } else {
        add_held_weights(value.producer, found.weights);
        append(pending, graph_.nodes[value.producer].reads);
      }
    }
    sort_unique(found.sources);
    sort_unique(found.weights);
    return found;
  }

  /// Those in a node's attributes, and in the functions that it calls.
  void add_held_weights(NodeId id, Ids& weights) {
    const onnx::NodeProto& node = *graph_.nodes[id].proto;
    if (node.attribute_size() > 0) add_weight(weight_of_node_[id], node.output(0), node, weights);
    if (model_.functions.empty()) return;
    for (const uint32_t callee : called_functions(model_, {id})) {
      const onnx::FunctionProto& function = *model_.functions[callee].proto;
      add_weight(weight_of_function_[callee], function.name(), function, weights);
    }
  }

  /// Measures `holder` the first time that it is met, and keeps its number in `id`.
  template <class Holder>
  void add_weight(WeightId& id, std::string_view name, const Holder& holder, Ids& weights) {
    if (id == kNone) {
      Weight weight{.name = name};
      if constexpr (std::is_same_v<Holder, onnx::NodeProto>) weight.bytes = listed_bytes(holder);
      if constexpr (std::is_same_v<Holder, onnx::FunctionProto>) weight.bytes = listed_bytes(holder.node());

      std::optional<uint64_t> largest;
      for_each_tensor(holder, [&](const TensorProto& tensor) {
        const uint64_t bytes = tensor_bytes(tensor);
        weight.bytes += bytes;
        if (bytes < largest.value_or(0)) return;
        weight.tensor = &tensor;
        largest = bytes;
      });
      if (!largest && weight.bytes == 0) return;

      id = static_cast<WeightId>(flow_.weights.size());
      flow_.weights.push_back(weight);
    }
    weights.push_back(id);
  }

  const Model& model_;
  const Graph& graph_;
  Flow flow_;
  std::vector<std::optional<bool>> random_functions_;
  std::vector<WeightId> weight_of_value_;
  std::vector<WeightId> weight_of_node_;
  std::vector<WeightId> weight_of_function_;
  std::vector<uint32_t> visited_by_;  // by value: the latest walk that met it
  uint32_t walks_ = 0;
  absl::flat_hash_map<NodeId, Origins> behind_shared_;
};

}  // namespace

bool Weight::is_matrix() const {
  return std::ranges::count_if(tensor->dims(), [](int64_t dim) { return dim > 1; }) >= 2;
}

Flow trace_flow(const Model& model, const std::vector<bool>& is_placed) {
  return Tracer(model).trace(is_placed);
}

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
