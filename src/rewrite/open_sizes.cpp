// A shard knows more sizes than a runtime could infer in its source. That can show a branch to be unfit for
// them, and the runtime then refuses the whole shard, although it runs well while that branch is not taken.
// Where we cannot tell that it never is, we keep the branch and declare less. The same helps behind a pool
// with ceil_mode or a Resize, whose size ONNX's inference gets wrong.
#include "rewrite/open_sizes.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include "base/messages.h"
#include "rewrite/editor.h"
#include "rewrite/names.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

void number_names(onnx::GraphProto& body, size_t& subgraphs) {
  Renames renames;
  for (const std::string& name : names_defined_in(body))
    renames[name] = fmt::format("{}#{}", name, subgraphs);
  ++subgraphs;
  rename_values(body, renames);
}

/// ONNX's inference keeps the values that it follows in one table, and takes a name that it meets twice for a
/// fault, even in two branches.
void number_names_inside(onnx::NodeProto& node, size_t& subgraphs) {
  edit_each_subgraph(node, [&](onnx::GraphProto& body) {
    number_names(body, subgraphs);
    for (onnx::NodeProto& inner : *body.mutable_node()) number_names_inside(inner, subgraphs);
  });
}

/// Adds the nodes of `graph` to `flat`, each after copies of those in its subgraphs. ONNX's inference reports
/// a fault only in the main graph, whereas a runtime reports one at any depth.
void flatten(const onnx::GraphProto& graph, onnx::GraphProto& flat, size_t& subgraphs) {
  for (const onnx::NodeProto& node : graph.node()) {
    for_each_subgraph(node, [&](onnx::GraphProto body) {
      number_names(body, subgraphs);
      flat.mutable_input()->MergeFrom(body.input());
      flat.mutable_initializer()->MergeFrom(body.initializer());
      flatten(body, flat, subgraphs);
    });
    number_names_inside(*flat.add_node() = node, subgraphs);
  }
}

bool is_ceil_pool(const Node& node) { return node.op.ends_with("Pool") && node.integer("ceil_mode", 0) != 0; }

/// Whether ONNX's inference would get a size wrong, given all that we know.
bool has_misinferred_size(const Model& model) {
  const auto may_have_one = [](const Node& node) {
    return is_ceil_pool(node) || node.is("Resize") || node.is("Upsample");
  };
  return std::ranges::any_of(model.graph.nodes, may_have_one) &&
         !infer_shapes(model).types_onnx_accepts.empty();
}

/// With allowzero, ONNX forbids a 0 beside a -1. A runtime minds that only where the shape is a constant.
bool is_ambiguous_reshape(const Graph& graph, const Node& node) {
  if (!node.is("Reshape") || node.integer("allowzero", 0) == 0 || !node.has_input(1)) return false;
  const NodeId producer = graph.values[node.inputs[1]].producer;
  if (producer == kNone || !graph.nodes[producer].is("Constant")) return false;

  const onnx::AttributeProto* value = graph.nodes[producer].attribute("value");
  const auto sizes = value != nullptr ? type_of(value->t()).contents : nullptr;
  const auto has = [&](int64_t size) {
    return std::ranges::any_of(*sizes, [&](const Element& element) { return element.value == size; });
  };
  return sizes != nullptr && has(0) && has(-1);
}

/// A runtime allocates the outputs of a subgraph by the sizes that it infers, and fails if they are false.
bool has_false_size_in_subgraph(const Model& model) {
  bool has_inner_pool = false;
  for (const Node& outer : model.graph.nodes)
    for_each_nested(outer,
                    [&](const Node& node) { has_inner_pool |= &node != &outer && is_ceil_pool(node); });
  return has_inner_pool && !infer_shapes(model).types_onnx_accepts.empty();
}

/// Likewise for one that a subgraph captures. `inferred` has the types that ONNX's inference gave.
bool captures_false_size(const Model& model, const onnx::GraphProto& inferred) {
  const Graph& graph = model.graph;
  std::set<ValueId> captured;
  for (const Node& node : graph.nodes)
    if (!node.subgraphs.empty()) captured.insert(node.reads.begin(), node.reads.end());
  if (captured.empty() || std::ranges::none_of(graph.nodes, is_ceil_pool)) return false;

  const Inference shapes = infer_shapes(model);
  const auto is_static = [](const auto& dim) { return dim.has_dim_value(); };
  const auto agrees = [](const auto& dim, const Dim& size) {
    return size.constant().value_or(dim.dim_value()) == dim.dim_value();
  };
  return std::ranges::any_of(inferred.value_info(), [&](const onnx::ValueInfoProto& info) {
    const ValueId id = graph.find(info.name());
    const auto& tensor = info.type().tensor_type();
    // With an open axis, the runtime waits for the real shape.
    if (!captured.contains(id) || !tensor.has_shape() ||
        !std::ranges::all_of(tensor.shape().dim(), is_static))
      return false;
    const std::optional<Shape>& shape = shapes.types[id].shape;
    return shape && !std::ranges::equal(tensor.shape().dim(), *shape, agrees);
  });
}

/// The model's inputs, and those of its outputs that are inner tensors of `source`.
std::vector<onnx::ValueInfoProto*> inputs_and_cut_tensors(Model& model, const Graph& source) {
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  std::vector<onnx::ValueInfoProto*> edges;
  for (int i = 0; i < graph.input_size(); ++i)
    if (model.is_input(model.graph.inputs[i])) edges.push_back(graph.mutable_input(i));
  for (onnx::ValueInfoProto& output : *graph.mutable_output())
    if (const ValueId id = source.find(output.name()); id != kNone && source.values[id].output == nullptr)
      edges.push_back(&output);
  return edges;
}

}  // namespace

bool sizes_stop_loading(const Model& model, Runtime runtime) {
  const auto is_at_risk = [&](const Node& node) {
    return !node.subgraphs.empty() || is_ceil_pool(node) || is_ambiguous_reshape(model.graph, node);
  };
  const bool is_misinferred = has_misinferred_size(model);
  if (!is_misinferred && std::ranges::none_of(model.graph.nodes, is_at_risk)) return false;
  if (runtime == Runtime::kStrict && has_false_size_in_subgraph(model)) return true;

  bool makes_checker_print = false;
  const auto note = [&](const Node& node) {
    makes_checker_print |= onnx::checker::check_is_experimental_op(*node.proto);
  };
  for (const Node& node : model.graph.nodes) for_each_nested(node, note);
  for (const Function& function : model.functions) for_each_node(function, note);
  if (makes_checker_print) return false;

  onnx::ModelProto flat = *model.proto;
  flat.mutable_graph()->clear_node();
  size_t subgraphs = 0;
  flatten(model.proto->graph(), *flat.mutable_graph(), subgraphs);
  // A declared output may be false, which a runtime overlooks. But one that is read may lead to a false size.
  std::set<std::string_view> read;
  for (const Node& node : model.graph.nodes)
    for (const ValueId id : is_misinferred ? node.reads : Ids()) read.insert(model.graph.values[id].name);
  erase_fields_if(*flat.mutable_graph()->mutable_output(),
                  [&](const auto& output) { return !read.contains(output.name()); });

  try {
    onnx::checker::check_model(*model.proto);  // its inference may crash on what the checker refuses
    const onnx::ShapeInferenceOptions strict(/*check_type_val=*/false, /*strict_mode_val=*/1,
                                             /*data_prop_val=*/runtime != Runtime::kFollowsNoValues);
    onnx::shape_inference::InferShapes(flat, onnx::OpSchemaRegistry::Instance(), strict);
    return runtime == Runtime::kStrict && captures_false_size(model, flat.graph());
  } catch (const onnx::InferenceError&) {
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void open_sizes(onnx::ValueInfoProto& info, const Graph& source) {
  const ValueId id = source.find(info.name());
  if (id != kNone && source.values[id].input != nullptr) {
    *info.mutable_type() = source.values[id].input->type();
  } else if (info.type().tensor_type().has_shape()) {
    for (auto& dim : *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim())
      if (dim.has_dim_value()) dim.clear_dim_value();
  }
}

void warn_of_open_sizes(const std::set<std::string>& opened, const Observer& observer) {
  if (opened.empty()) return;
  warn(observer, fmt::format("the fixed sizes of {} are not declared, since a runtime's own inference would "
                             "then refuse the model; feed those sizes all the same",
                             list_names({opened.begin(), opened.end()})));
}

std::set<std::string> open_sizes_to_load(Model& model) {
  const Graph source;  // with none, each input may lose its sizes and no output does
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  const std::vector<onnx::ValueInfoProto*> edges = inputs_and_cut_tensors(model, source);

  google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> stored = graph.value_info();
  graph.clear_value_info();
  std::vector<onnx::TypeProto> declared;
  for (onnx::ValueInfoProto* edge : edges) {
    declared.push_back(edge->type());
    open_sizes(*edge, source);
  }
  index_model(model);
  const bool helps = !sizes_stop_loading(model);

  std::set<std::string> opened;
  for (size_t i = 0; i < edges.size(); ++i) {
    *edges[i]->mutable_type() = declared[i];
    if (!helps || !sizes_stop_loading(model)) continue;
    open_sizes(*edges[i], source);
    opened.insert(edges[i]->name());
  }
  if (!helps) *graph.mutable_value_info() = std::move(stored);
  index_model(model);
  return opened;
}

std::set<std::string> open_all_sizes(Model& model, const Graph& source) {
  std::set<std::string> opened;
  for (onnx::ValueInfoProto* edge : inputs_and_cut_tensors(model, source)) {
    const std::string declared = edge->type().SerializeAsString();
    open_sizes(*edge, source);
    if (edge->type().SerializeAsString() != declared) opened.insert(edge->name());
  }
  model.proto->mutable_graph()->clear_value_info();
  index_model(model);
  return opened;
}

}  // namespace onnxsplit
