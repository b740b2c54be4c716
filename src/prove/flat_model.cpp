// Names, functions and the form of a constant change nothing that a model computes, so we copy its nodes into
// one graph that has none of those differences. Two files that differ only in them then look alike, whichever
// side has inlined a function. Inference sees through the cuts, too, as a chain of shards is one graph here.
#include "prove/flat_model.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/messages.h"
#include "model/limits.h"
#include "model/versions.h"
#include "prove/stored_values.h"

namespace onnxsplit::proof {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::NodeProto;
using ValueInfos = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

struct Scope;

/// An attribute, with what is needed to read a graph in it.
struct Attribute {
  const AttributeProto* proto = nullptr;
  std::vector<const Graph*> graphs;  ///< the index of each
  const Scope* scope = nullptr;      ///< where the names that they capture are defined
};

using Attributes = std::map<std::string_view, Attribute>;

/// A graph or a function body that is being copied.
struct Scope {
  const Graph& graph;
  const onnx::FunctionProto* function = nullptr;
  uint32_t call = 0;
  const Attributes* bindings = nullptr;  ///< what the function's caller gave
  std::vector<std::string> names = std::vector<std::string>(graph.values.size());

  [[nodiscard]] std::string name(ValueId id) const { return id == kNone ? "" : names[id]; }
};

std::string add_name(FlatModel& flat, const Origin& origin) {
  std::string name = flat.prefix + std::to_string(flat.origins.size());
  flat.origins.emplace(name, origin);
  return name;
}

std::string add_sparse_weight(FlatModel& flat, const onnx::SparseTensorProto& tensor, Origin origin) {
  origin.is_weight = true;
  onnx::SparseTensorProto& added = *flat.model.proto->mutable_graph()->add_sparse_initializer() = tensor;
  added.mutable_values()->set_name(add_name(flat, origin));
  return added.values().name();
}

/// An input that no caller can foresee: whether the runtime has an op of its own for a function.
std::string has_built_in(const FlatModel& flat) { return flat.prefix + "has_built_in"; }

/// Whether two opsets define an op in the same way.
bool is_same_op(const Node& node, int opset, int other_opset) {
  if (opset == other_opset) return true;
  if (!node.is_standard || std::max(opset, other_opset) > linked_opset()) return false;
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, opset);
  return schema != nullptr && schema == onnx::OpSchemaRegistry::Schema(node.op, other_opset);
}

bool captures(const Node& node, std::string_view name) {
  return std::ranges::any_of(node.subgraphs, [&](const Subgraph& subgraph) {
    const ValueId id = subgraph.graph.find(name);
    return id != kNone && subgraph.graph.values[id].is_outer;
  });
}

class Flattener {
 public:
  Flattener(FlatModel& flat, const Model& file) : flat_(flat), file_(file) {}

  void add_graph(Scope& scope, GraphProto& target) {
    const Graph& graph = scope.graph;
    for (ValueId id = 0; id < graph.values.size(); ++id)
      if (graph.values[id].has_weight() && scope.names[id].empty())
        scope.names[id] = add_weight(flat_, file_, graph.values[id]);

    for (const Node& node : graph.nodes)
      if (std::ranges::any_of(node.outputs, [](ValueId id) { return id != kNone; }))
        add_node(scope, node, target);
  }

  /// Notes what a graph declares. `inner` is the flat graph that stands for it, unless that is the main one.
  void add_declarations(const Scope& scope, const ValueInfos& infos, Declaration::Role role,
                        GraphProto* inner) {
    for (const onnx::ValueInfoProto& info : infos) {
      const ValueId id = scope.graph.find(info.name());
      if (id == kNone || scope.names[id].empty() || !info.has_type()) continue;
      const bool is_weight = role == Declaration::Role::kInput && !file_.is_input(id);
      Declaration declaration{.value = scope.names[id],
                              .origin = {.file = &file_,
                                         .name = info.name(),
                                         .declared = &info,
                                         .function = scope.function,
                                         .call = scope.call},
                              .role = is_weight ? Declaration::Role::kOther : role};

      // The claim is made where this graph runs, and not wherever the value is computed.
      if (inner != nullptr) {
        NodeProto& identity = *inner->add_node();
        identity.set_op_type("Identity");
        identity.add_input(declaration.value);
        identity.add_output(declaration.value = add_name(flat_, {.file = &file_, .name = info.name()}));
      }
      flat_.declarations.push_back(std::move(declaration));
    }
  }

 private:
  [[nodiscard]] Origin origin_of(const Scope& scope, const Node& node, size_t output) const {
    Origin origin{.file = &file_, .node = node.proto, .function = scope.function, .call = scope.call};
    const auto& imports =
        scope.function != nullptr ? scope.function->opset_import() : file_.proto->opset_import();
    origin.opset = opset_version(imports, node.proto->domain());
    const int common = opset_version(flat_.model.proto->opset_import(), node.proto->domain());
    const int of_file = opset_version(file_.proto->opset_import(), node.proto->domain());
    if (of_file != 0 && !is_same_op(node, origin.opset, of_file)) origin.file_opset = of_file;
    if (is_same_op(node, origin.opset, common)) origin.opset = common;

    if (node.outputs[output] == kNone) return origin;
    const Value& value = scope.graph.values[node.outputs[output]];
    origin.name = value.name;
    origin.declared = value.output != nullptr && value.output->has_type() ? value.output : value.stored;
    return origin;
  }

  [[noreturn]] void give_up(const Scope& scope, const Node& node, std::string_view why) const {
    const Origin origin = origin_of(scope, node, 0);
    throw Fault(Verdict::kUndecided, origin, fmt::format("{} {}", describe(origin), why));
  }

  /// A node's attributes, with each reference to one of the function's replaced by what it stands for.
  [[nodiscard]] Attributes attributes_of(const Scope& scope, const Node& node) const {
    Attributes attributes;
    for (const AttributeProto& proto : node.proto->attribute()) {
      if (node.attribute(proto.name()) != &proto)
        give_up(scope, node, fmt::format("has the attribute '{}' twice", proto.name()));
      if (proto.ref_attr_name().empty()) {
        Attribute& attribute = attributes[proto.name()] = {.proto = &proto, .scope = &scope};
        for (const Subgraph& subgraph : node.subgraphs)
          if (subgraph.attribute == proto.name()) attribute.graphs.push_back(&subgraph.graph);
      } else if (scope.bindings == nullptr) {
        give_up(scope, node, "refers to an attribute of a function, but is in none");
      } else if (const auto bound = scope.bindings->find(proto.ref_attr_name());
                 bound != scope.bindings->end()) {
        attributes[proto.name()] = bound->second;
      }
    }
    return attributes;
  }

  void add_node(Scope& scope, const Node& node, GraphProto& target) {
    const Attributes attributes = attributes_of(scope, node);
    if (node.callee == kNone && add_constant(scope, node, attributes)) return;

    std::vector<std::string> outputs;
    if (node.callee == kNone)
      outputs = add_op(scope, node, attributes, target);
    else if (is_runtimes_domain(node.proto->domain()))
      outputs = add_op_or_call(scope, node, attributes, target);
    else
      outputs = add_call(scope, node, attributes, target);

    for (size_t i = 0; i < outputs.size(); ++i)
      if (node.outputs[i] != kNone) scope.names[node.outputs[i]] = std::move(outputs[i]);
  }

  bool add_constant(Scope& scope, const Node& node, const Attributes& attributes) {
    if (!node.is("Constant") || attributes.size() != 1 || node.outputs.size() != 1) return false;
    const auto& [name, attribute] = *attributes.begin();
    std::string& added = scope.names[node.outputs[0]];

    if (name == "sparse_value" && attribute.proto->has_sparse_tensor())
      added = add_sparse_weight(flat_, attribute.proto->sparse_tensor(), origin_of(scope, node, 0));
    else if (const std::optional<TensorProto> tensor = constant_value(name, *attribute.proto))
      added = add_weight(flat_, *tensor, origin_of(scope, node, 0));
    return !added.empty();
  }

  std::vector<std::string> add_outputs(const Scope& scope, const Node& node, NodeProto& added) {
    for (size_t i = 0; i < node.outputs.size(); ++i)
      added.add_output(node.outputs[i] == kNone ? "" : add_name(flat_, origin_of(scope, node, i)));
    return {added.output().begin(), added.output().end()};
  }

  std::vector<std::string> add_op(const Scope& scope, const Node& node, const Attributes& attributes,
                                  GraphProto& target) {
    NodeProto& added = *target.add_node();
    added.set_op_type(node.op);
    added.set_domain(plain_domain(node.proto->domain()));
    added.set_overload(node.proto->overload());
    added.mutable_unknown_fields()->MergeFrom(node.proto->unknown_fields());
    for (const ValueId input : node.inputs) added.add_input(scope.name(input));

    // Inference would read the node by the model's opset, so it must not know one that has another.
    const int common = opset_version(flat_.model.proto->opset_import(), added.domain());
    if (origin_of(scope, node, 0).opset != common && !node.is("Identity"))
      added.set_domain(flat_.prefix + added.domain());

    for (const auto& [name, attribute] : attributes) {
      AttributeProto& copy = *added.add_attribute();
      if (attribute.graphs.empty())
        copy = *attribute.proto;
      else
        add_subgraphs(node, attribute, copy);
      copy.set_name(name);
    }
    attach_context_file(file_, added);
    return add_outputs(scope, node, added);
  }

  void add_subgraphs(const Node& reader, const Attribute& attribute, AttributeProto& copy) {
    copy.set_type(attribute.proto->type());
    auto graph = attribute.graphs.begin();
    if (attribute.proto->has_g())
      add_subgraph(*attribute.scope, reader, attribute.proto->g(), **graph++, *copy.mutable_g());
    for (const GraphProto& proto : attribute.proto->graphs())
      add_subgraph(*attribute.scope, reader, proto, **graph++, *copy.add_graphs());
  }

  void add_subgraph(const Scope& outer, const Node& reader, const GraphProto& proto, const Graph& graph,
                    GraphProto& target) {
    // Through a function's attributes, a graph can come to hold itself.
    if (++depth_ > kMaxSubgraphDepth)
      fail<ModelError>("with its functions inlined, {} nests deeper than the limit of {} subgraphs",
                       file_.path().string(), kMaxSubgraphDepth);

    Scope scope{.graph = graph, .function = outer.function, .call = outer.call, .bindings = outer.bindings};
    for (const ValueId id : graph.outer)
      scope.names[id] = outer.name(outer.graph.find(graph.values[id].name));

    // ONNX Runtime lets a value that one branch captures replace another branch's own of that name.
    for (const Value& value : graph.values)
      if (value.has_weight() && captures(reader, value.name))
        throw Fault(
            Verdict::kUndecided, {.file = &file_},
            fmt::format("'{}' is a weight in one branch of {} in {}, and comes from outside in another",
                        value.name, describe_node(*reader.proto), file_name(file_)));

    // Up to IR 3, a graph lists its weights after the inputs that it is fed.
    const size_t fed = reader.is("If") ? 0 : reader.inputs.size();
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const Value& value = graph.values[graph.inputs[i]];
      if (value.has_weight() && i >= fed && reader.is_standard) continue;
      if (value.has_weight())
        throw Fault(
            Verdict::kUndecided, {.file = &file_},
            fmt::format("the input '{}' of a subgraph in {} has a default", value.name, file_name(file_)));
      scope.names[graph.inputs[i]] =
          add_name(flat_, {.file = &file_, .name = value.name, .function = scope.function});
      onnx::ValueInfoProto& input = *target.add_input() = *value.input;
      input.set_name(scope.names[graph.inputs[i]]);
    }

    add_graph(scope, target);
    for (const ValueInfos* infos : {&proto.input(), &proto.output(), &proto.value_info()})
      add_declarations(scope, *infos, Declaration::Role::kOther, &target);
    for (const ValueId id : graph.outputs) {
      // A loop that makes no pass gives what its body declares.
      onnx::ValueInfoProto& output = *target.add_output();
      if (!reader.is("If")) output = *graph.values[id].output;
      output.set_name(scope.names[id]);
    }
    --depth_;
  }

  std::vector<std::string> add_call(const Scope& outer, const Node& node, Attributes bindings,
                                    GraphProto& target) {
    const Function& function = file_.functions[node.callee];
    const Graph& body = function.body;
    if (node.inputs.size() > body.inputs.size() || node.outputs.size() > body.outputs.size())
      give_up(outer, node, "has more inputs or outputs than its function");

    Scope scope{.graph = body, .function = function.proto, .call = ++calls_, .bindings = &bindings};
    auto graph = function.default_graphs.begin();
    for (const AttributeProto& proto : function.proto->attribute_proto()) {
      Attribute fallback{.proto = &proto, .scope = &scope};
      for (int i = proto.has_g() ? -1 : 0; i < proto.graphs_size(); ++i) fallback.graphs.push_back(&*graph++);
      const auto reads_outside = [](const Graph* inner) { return !inner->outer.empty(); };
      if (!bindings.contains(proto.name()) && std::ranges::any_of(fallback.graphs, reads_outside))
        give_up(outer, node, "takes a graph from its function's defaults that reads names from outside");
      bindings.try_emplace(proto.name(), std::move(fallback));
    }

    for (size_t i = 0; i < node.inputs.size(); ++i) scope.names[body.inputs[i]] = outer.name(node.inputs[i]);
    add_graph(scope, target);
    add_declarations(scope, function.proto->value_info(), Declaration::Role::kOther, &target);

    std::vector<std::string> outputs(node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] == kNone) continue;
      if (scope.names[body.outputs[i]].empty()) give_up(outer, node, "gives an input that it leaves out");
      NodeProto& identity = *target.add_node();
      identity.set_op_type("Identity");
      identity.add_input(scope.names[body.outputs[i]]);
      identity.add_output(outputs[i] = add_name(flat_, origin_of(outer, node, i)));
    }
    return outputs;
  }

  /// A runtime that has an op of a function's name runs that instead, so both must agree with the other side.
  std::vector<std::string> add_op_or_call(const Scope& scope, const Node& node, const Attributes& attributes,
                                          GraphProto& target) {
    NodeProto& choice = *target.add_node();
    choice.set_op_type("If");
    choice.add_input(has_built_in(flat_));
    for (const bool is_built_in : {false, true}) {
      AttributeProto& branch = *choice.add_attribute();
      branch.set_name(is_built_in ? "then_branch" : "else_branch");
      branch.set_type(AttributeProto::GRAPH);
      GraphProto& graph = *branch.mutable_g();
      for (const std::string& name :
           is_built_in ? add_op(scope, node, attributes, graph) : add_call(scope, node, attributes, graph))
        if (!name.empty()) graph.add_output()->set_name(name);
    }

    std::vector<std::string> outputs = add_outputs(scope, node, choice);
    auto& named = *choice.mutable_output();
    named.erase(std::remove(named.begin(), named.end(), ""), named.end());
    return outputs;
  }

  FlatModel& flat_;
  const Model& file_;
  int depth_ = 0;
  uint32_t calls_ = 0;
};

}  // namespace

FlatModel start_flat_model(const Model& source, const std::vector<onnx::ValueInfoProto>& inputs) {
  FlatModel flat{.model = empty_like(source), .prefix = "%"};
  for (const onnx::ValueInfoProto& input : inputs)
    while (input.name().starts_with(flat.prefix))
      flat.prefix += input.name()[flat.prefix.size()] == '%' ? '_' : '%';

  onnx::ModelProto& proto = *flat.model.proto;
  for (const onnx::FunctionProto& function : source.proto->functions())
    for (const onnx::OperatorSetIdProto& import : function.opset_import())
      if (opset_version(proto.opset_import(), import.domain()) == 0) *proto.add_opset_import() = import;

  for (const onnx::ValueInfoProto& input : inputs) {
    *proto.mutable_graph()->add_input() = input;
    const Value& value = source.graph.values[source.graph.find(input.name())];
    flat.origins[input.name()] = {.file = &source, .name = value.name};
  }
  proto.mutable_graph()->add_input()->set_name(has_built_in(flat));
  flat.origins[has_built_in(flat)] = {.file = &source};
  return flat;
}

std::string add_weight(FlatModel& flat, const TensorProto& tensor, Origin origin) {
  origin.is_weight = true;
  TensorProto& added = *flat.model.proto->mutable_graph()->add_initializer() = tensor;
  added.set_name(add_name(flat, origin));
  return added.name();
}

std::string add_weight(FlatModel& flat, const Model& file, const Value& value) {
  const Origin origin{.file = &file, .name = value.name, .declared = value.stored};
  return value.sparse != nullptr ? add_sparse_weight(flat, *value.sparse, origin)
                                 : add_weight(flat, *value.initializer, origin);
}

std::vector<std::string> add_file(FlatModel& flat, const Model& file, std::vector<std::string> names) {
  Scope scope{.graph = file.graph, .names = std::move(names)};
  Flattener flattener(flat, file);
  flattener.add_graph(scope, *flat.model.proto->mutable_graph());

  const GraphProto& graph = file.proto->graph();
  flattener.add_declarations(scope, graph.input(), Declaration::Role::kInput, nullptr);
  flattener.add_declarations(scope, graph.output(), Declaration::Role::kOutput, nullptr);
  flattener.add_declarations(scope, graph.value_info(), Declaration::Role::kOther, nullptr);
  return std::move(scope.names);
}

}  // namespace onnxsplit::proof
