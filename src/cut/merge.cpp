// The parts are copied into one graph in turn, each under a map from its own names to the merged ones:
//
//   an input             the output that it is connected to, or the earlier output or input of its name, else
//                        a new input
//   a weight or a node   an equal one of an earlier part, if there is one
//   anything else        its own name, with a number if that means something else already
//
// Two nodes are equal if their protos are, once their inputs are mapped and their own names are left out. So
// a chain that two shards each work out collapses link by link.
#include "cut/merge.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/messages.h"
#include "cut/merge_header.h"
#include "cut/merge_joins.h"
#include "cut/merge_pools.h"
#include "cut/merge_symbols.h"
#include "cut/misfits.h"
#include "model/flow.h"
#include "rewrite/editor.h"

namespace onnxsplit {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

/// An input or output that later parts may refer to by name.
struct Edge {
  JoinEnd end;
  std::string merged_name;
  onnx::ValueInfoProto* merged_input = nullptr;  ///< null for an output
  bool is_kept = false;
  bool is_read = false;

  [[nodiscard]] bool is_input() const { return merged_input != nullptr; }
  [[nodiscard]] bool is_merged_output() const { return !is_input() && (is_kept || !is_read); }
};

/// Small weights of different names stay apart, as their names say more than their few bytes cost.
std::string weight_key(TensorProto tensor) {
  if (tensor.data_location() == TensorProto::EXTERNAL) tensor.clear_name();
  return "weight " + tensor.SerializeAsString();
}

std::string node_key(onnx::NodeProto node) {
  node.clear_name();
  node.clear_doc_string();
  node.clear_metadata_props();
  for (std::string& output : *node.mutable_output()) output = output.empty() ? "" : "used";
  return "node " + node.SerializeAsString();
}

/// By node: whether equal inputs surely give equal outputs.
std::vector<bool> repeatable_nodes(const Model& model) {
  std::vector<bool> is_repeatable(model.graph.nodes.size());
  for (NodeId id = 0; id < is_repeatable.size(); ++id) {
    const Node& node = model.graph.nodes[id];
    is_repeatable[id] = node.is_standard || node.callee != kNone || node.op == "DequantizeLinear";
  }
  for (const Step& step : trace_flow(model).steps)
    if (step.is_random) is_repeatable[step.node] = false;
  return is_repeatable;
}

class Merger {
 public:
  Merger(Model& merged, const std::vector<MergePart>& parts, const Observer& observer)
      : merged_(merged),
        graph_(*merged.proto->mutable_graph()),
        observer_(observer),
        payloads_(*merged.weights),
        functions_(*merged.proto),
        symbols_(parts) {
    for (const MergePart& part : parts) {
      const Graph& graph = part.model.graph;
      for (ValueId id = 0; id < graph.values.size(); ++id)
        if (graph.values[id].output != nullptr || part.model.is_input(id)) edge_names_.insert(graph.name(id));
    }
  }

  void add(MergePart& part) {
    part_ = &part;
    model_ = &part.model;
    names_.clear();
    reads_earlier_part_ = false;
    shapes_ = infer_shapes(part.model);
    has_invalid_part_ |= !find_misfit(part.model.graph, *shapes_).empty();
    symbols_.add(part, *shapes_, check_joins());
    payloads_.add(part.model);
    functions_.add(part.model);

    const Graph& graph = model_->graph;
    for (const ValueId id : graph.inputs)
      if (model_->is_input(id)) add_input(id);
    for (ValueId id = 0; id < graph.values.size(); ++id)
      if (graph.values[id].has_weight() && !model_->is_input(id)) add_weight(graph.values[id]);
    const std::vector<bool> is_repeatable = repeatable_nodes(*model_);
    for (NodeId id = 0; id < graph.nodes.size(); ++id) add_node(graph.nodes[id], is_repeatable[id]);
    add_annotations();
    for (const ValueId id : graph.outputs) add_output(id);

    earlier_.merge(current_);
    current_.clear();
    taken_.merge(inner_names_);
  }

  void finish() {
    NameSet given;
    for (const Edge& edge : edges_)
      if (edge.is_merged_output() && given.insert(edge.merged_name).second)
        (*graph_.add_output() = *edge.end.declared).set_name(edge.merged_name);

    for (const Edge& edge : edges_) {
      const std::string& name = edge.merged_name;
      if (!edge.end.declared->has_type() || given.contains(name) || input_names_.contains(name)) continue;
      if (described_.insert(name).second)
        (*graph_.add_value_info() = declare_joined(edge.end)).set_name(name);
    }

    give_names_back(given);
    index_model(merged_);
    if (!has_invalid_part_ && !is_shard()) require_runnable_joins();
  }

 private:
  static std::string numbered(const std::string& wanted,
                              const std::function<bool(const std::string&)>& is_free) {
    std::string name = wanted;
    for (int number = 1; !is_free(name); ++number) name = fmt::format("{}_{}", wanted, number);
    return name;
  }

  /// Inputs and outputs have first claim to their names, whichever part they are in.
  const std::string& define(const Value& value) {
    const std::string own(value.name);
    const std::string name = numbered(own, [&](const std::string& candidate) {
      if (candidate == own)
        return !taken_.contains(own) && (value.output != nullptr || !edge_names_.contains(own));
      return is_unused(candidate);
    });
    taken_.insert(name);
    return names_[own] = name;
  }

  [[nodiscard]] bool is_unused(const std::string& name) const {
    return !taken_.contains(name) && !edge_names_.contains(name) && !inner_names_.contains(name) &&
           model_->graph.find(name) == kNone;
  }

  /// The earlier edge that an input of the current part is joined to, or null.
  Edge* edge_for(ValueId input) {
    const std::string name = model_->graph.name(input);
    const auto connected = part_->connected.find(name);
    const auto known = latest_edges_.find(connected == part_->connected.end() ? name : connected->second);
    return known == latest_edges_.end() ? nullptr : &edges_[known->second];
  }

  /// Judges the inputs of the current part as it declares them, and returns the shapes that they are given.
  JoinedShapes check_joins() {
    JoinedShapes joined;
    for (const ValueId id : model_->graph.inputs) {
      const Edge* edge = model_->is_input(id) ? edge_for(id) : nullptr;
      if (edge == nullptr) continue;
      joined[id] = edge->end.shape;

      const JoinEnd taken{.declared = model_->graph.values[id].input, .model = model_};
      // A model's output keeps its declaration in a shard, even a false one.
      require_agreeing_types(edge->end, taken, !edge->is_kept);
      if (is_shard()) continue;
      if (edge->is_input())
        require_agreeing_types({.declared = edge->merged_input, .model = edge->end.model}, taken, true);
      else
        warn_of_fixed_sizes(edge->end, taken, observer_);
    }
    return joined;
  }

  /// Shards fit each other. Their declarations differ only in sizes that one of them had to leave open.
  [[nodiscard]] bool is_shard() const { return part_->source_dims.has_value(); }

  [[nodiscard]] JoinEnd end_at(ValueId id, const onnx::ValueInfoProto* declared) const {
    return {.declared = declared, .model = model_, .shape = symbols_.translate(shapes_->types[id].shape)};
  }

  void add_input(ValueId id) {
    const Value& value = model_->graph.values[id];
    const std::string name(value.name);
    if (Edge* edge = edge_for(id)) {
      if (edge->is_input()) require_same_default(value, *edge->end.model);
      if (edge->is_input() && !is_shard()) narrow_input(*edge->merged_input, *value.input);
      edge->is_read = true;
      reads_earlier_part_ |= !edge->is_input();
      names_[name] = edge->merged_name;
      return;
    }

    onnx::ValueInfoProto& input = *graph_.add_input() = *value.input;
    if (value.initializer != nullptr) *graph_.add_initializer() = *value.initializer;
    if (value.sparse != nullptr) *graph_.add_sparse_initializer() = *value.sparse;
    taken_.insert(name);
    input_names_.insert(name);
    latest_edges_[name] = edges_.size();
    edges_.push_back({.end = end_at(id, value.input), .merged_name = name, .merged_input = &input});
  }

  void require_same_default(const Value& input, const Model& other) const {
    const auto key_of = [](const Value& value) {
      return value.initializer != nullptr ? weight_key(*value.initializer) : "";
    };
    if (key_of(input) != key_of(other.graph.values[other.graph.find(input.name)]))
      fail<PlanError>("the input '{}' has one default in {} and another in {}; rename one with {}",
                      input.name, other.path().string(), model_->path().string(),
                      command("extract", {{"rename"}}));
  }

  /// Maps `values` to those of an earlier part with the same key, and returns whether there are any.
  bool reuse(const std::string& key, const std::vector<const Value*>& values) {
    const auto equal = earlier_.find(key);
    const bool names_matter =
        std::ranges::any_of(values, [](const Value* value) { return value->output != nullptr; });
    if (equal == earlier_.end() || names_matter) return false;
    for (size_t i = 0; i < values.size(); ++i) names_[values[i]->name] = equal->second[i];
    return true;
  }

  void add_weight(const Value& value) {
    const std::string key = value.sparse != nullptr ? "sparse " + value.sparse->SerializeAsString()
                                                    : weight_key(*value.initializer);
    if (reuse(key, {&value})) return;

    const std::string name = define(value);
    current_.try_emplace(key, std::vector{name});
    if (value.sparse != nullptr)
      (*graph_.add_sparse_initializer() = *value.sparse).mutable_values()->set_name(name);
    else
      (*graph_.add_initializer() = *value.initializer).set_name(name);
    if (merged_.proto->ir_version() >= 4 || value.input == nullptr) return;
    (*graph_.add_input() = *value.input).set_name(name);
    input_names_.insert(name);
  }

  /// A subgraph may not define a name that a graph around it has.
  void name_inner_values(onnx::GraphProto& graph) {
    Renames renames;
    for (const std::string& name : names_defined_in(graph)) {
      const bool clashes =
          taken_.contains(name) || edge_names_.contains(name) || model_->graph.find(name) != kNone;
      if (clashes && !renames.contains(name))
        renames[name] = numbered(
            name, [&](const std::string& other) { return is_unused(other) && !mentions(graph, other); });
      inner_names_.insert(clashes ? renames[name] : name);
    }
    if (!renames.empty()) rename_values(graph, renames);
    for (onnx::NodeProto& node : *graph.mutable_node())
      edit_each_subgraph(node, [&](onnx::GraphProto& inner) { name_inner_values(inner); });
  }

  static bool mentions(const onnx::GraphProto& graph, const std::string& name) {
    bool is_found = std::ranges::count(names_defined_in(graph), name) > 0;
    for (const onnx::NodeProto& node : graph.node())
      for_each_subgraph(node,
                        [&](const onnx::GraphProto& inner) { is_found = is_found || mentions(inner, name); });
    return is_found;
  }

  void add_node(const Node& node, bool is_repeatable) {
    std::vector<const Value*> outputs;
    for (const ValueId id : node.outputs)
      if (id != kNone) outputs.push_back(&model_->graph.values[id]);

    onnx::NodeProto mapped = *node.proto;
    rename_values(mapped, names_);
    const std::string key = is_repeatable ? node_key(std::move(mapped)) : "";
    if (is_repeatable && reuse(key, outputs)) return;

    onnx::NodeProto& copy = *graph_.add_node() = *node.proto;
    edit_each_subgraph(copy, [&](onnx::GraphProto& inner) { name_inner_values(inner); });
    std::vector<std::string> merged_names;
    merged_names.reserve(outputs.size());
    for (const Value* output : outputs) merged_names.push_back(define(*output));
    rename_values(copy, names_);
    if (is_repeatable) current_.try_emplace(key, std::move(merged_names));

    if (!copy.name().empty())
      copy.set_name(
          numbered(copy.name(), [&](const std::string& name) { return node_names_.insert(name).second; }));
  }

  void add_annotations() {
    onnx::GraphProto own;
    *own.mutable_quantization_annotation() = model_->proto->graph().quantization_annotation();
    for (const Value& value : model_->graph.values)
      if (value.stored != nullptr && value.input == nullptr && value.output == nullptr)
        *own.add_value_info() = *value.stored;
    rename_values(own, names_);

    for (const onnx::ValueInfoProto& info : own.value_info())
      if (!edge_names_.contains(info.name()) && described_.insert(info.name()).second)
        *graph_.add_value_info() = info;
    for (const onnx::TensorAnnotation& annotation : own.quantization_annotation())
      if (annotated_.insert(annotation.tensor_name()).second)
        *graph_.add_quantization_annotation() = annotation;
  }

  void add_output(ValueId id) {
    const std::string name = model_->graph.name(id);
    const std::string merged_name = names_.contains(name) ? names_.at(name) : name;
    const bool is_kept = part_->kept_outputs.contains(name);
    if (const auto known = latest_edges_.find(name); known != latest_edges_.end()) {
      Edge& edge = edges_[known->second];
      const bool passes_through = edge.merged_name == merged_name;
      if (passes_through && !edge.is_input()) {
        edge.is_read = false;
        edge.is_kept |= is_kept;
        return;
      }
      if (!passes_through && edge.is_input() && !reads_earlier_part_)
        fail<PlanError>(
            "{} takes '{}', which the later {} gives; list the models in running order, or rename one with "
            "{}",
            edge.end.model->path().string(), name, model_->path().string(), command("extract", {{"rename"}}));
    }
    latest_edges_[name] = edges_.size();
    edges_.push_back(
        {.end = end_at(id, model_->graph.values[id].output), .merged_name = merged_name, .is_kept = is_kept});
  }

  /// An output that has lost its name to what is now an inner tensor swaps names with that.
  void give_names_back(const NameSet& given) {
    Renames swaps;
    for (const Edge& edge : edges_) {
      const std::string& own = edge.end.declared->name();
      if (!edge.is_merged_output() || own == edge.merged_name) continue;

      const auto is_settled = [&](const std::string& name) {
        return input_names_.contains(name) || swaps.contains(name);
      };
      if (given.contains(own) || is_settled(own) || is_settled(edge.merged_name)) {
        warn(observer_, fmt::format("the output '{}' of {} is named '{}', as another model has that name too",
                                    own, edge.end.model->path().string(), edge.merged_name));
        continue;
      }
      swaps[own] = edge.merged_name;
      swaps[edge.merged_name] = own;
    }
    if (!swaps.empty()) rename_values(graph_, swaps);
  }

  /// Two declarations may agree although a node behind them cannot take the sizes that it now gets.
  void require_runnable_joins() const {
    const Inference shapes = infer_shapes(merged_);
    if (const std::string misfit = find_misfit(merged_.graph, shapes); !misfit.empty())
      fail<PlanError>("once the models are joined, {}; give the tensors that join them sizes that suit both",
                      misfit);
  }

  using ValuesByKey = absl::flat_hash_map<std::string, std::vector<std::string>>;

  Model& merged_;
  onnx::GraphProto& graph_;
  const Observer& observer_;
  PayloadPool payloads_;
  FunctionPool functions_;
  SymbolPool symbols_;

  std::vector<Edge> edges_;
  absl::flat_hash_map<std::string, size_t> latest_edges_;  // by the name that the parts use
  NameSet edge_names_;                                     // of all parts
  NameSet taken_;
  NameSet input_names_;
  NameSet node_names_;
  NameSet described_;
  NameSet annotated_;
  ValuesByKey earlier_;
  bool has_invalid_part_ = false;

  // About the part that is being added.
  const MergePart* part_ = nullptr;
  const Model* model_ = nullptr;
  std::optional<Inference> shapes_;
  bool reads_earlier_part_ = false;
  Renames names_;
  NameSet inner_names_;
  ValuesByKey current_;
};

}  // namespace

Model merge_models(std::vector<MergePart> parts, const Observer& observer) {
  std::vector<Model*> models;
  models.reserve(parts.size());
  for (MergePart& part : parts) models.push_back(&part.model);
  Model merged = merge_headers(models);

  Merger merger(merged, parts, observer);
  for (MergePart& part : parts) merger.add(part);
  merger.finish();
  return merged;
}

}  // namespace onnxsplit
