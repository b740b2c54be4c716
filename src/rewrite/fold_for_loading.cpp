// A subgraph is folded as a model of its own, which knows the static sizes and the constants that it
// captures. What a loop hands from pass to pass may change its shape, so nothing is taken to be known of
// that.
#include "rewrite/fold_for_loading.h"

#include <algorithm>
#include <set>

#include "model/flow.h"
#include "rewrite/body_model.h"
#include "rewrite/decided_ifs.h"
#include "rewrite/fold_sizes.h"
#include "rewrite/inline_functions.h"
#include "rewrite/reshaped_tables.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

/// Before this, a subgraph cannot hold the constants that folding gives.
constexpr int kFirstOpsetToFoldInside = 9;

bool may_be_folded(const Node& node) { return node.is("Shape") || node.is("Size") || node.is("If"); }

bool may_be_folded_inside(const Node& outer, Folding what) {
  bool found = false;
  for_each_nested(outer, [&](const Node& node) {
    found |= &node != &outer && (what >= Folding::kSizes ? may_be_folded(node) : node.is("TopK"));
  });
  return found;
}

/// Each call of a function may have other sizes, so only its inlined nodes can be folded.
bool inline_measuring_functions(Model& model) {
  bool measures = false;
  for (const Function& function : model.functions)
    for_each_node(function, [&](const Node& node) { measures |= may_be_folded(node); });
  const auto is_static = [&](ValueId id) {
    const onnx::TypeProto& type = model.graph.values[id].input->type();
    return std::ranges::all_of(type.tensor_type().shape().dim(),
                               [](const auto& dim) { return dim.has_dim_value(); });
  };
  if (!measures || !std::ranges::all_of(model.graph.inputs, is_static)) return false;

  // `verify` seeds a random node by its name, which inlining would change.
  return std::ranges::none_of(trace_flow(model).steps, &Step::is_random) && inline_functions(model);
}

void collect_names(const Graph& graph, std::set<std::string_view>& names) {
  for (const Value& value : graph.values) names.insert(value.name);
  for (const Node& node : graph.nodes)
    for (const Subgraph& subgraph : node.subgraphs) collect_names(subgraph.graph, names);
}

/// Inlining an If makes up names, and the body did not know which ones its surroundings use.
bool shadows_a_name(const Graph& outer, const Graph& before, const Graph& after) {
  std::set<std::string_view> old_names;
  std::set<std::string_view> names;
  collect_names(before, old_names);
  collect_names(after, names);
  return std::ranges::any_of(
      names, [&](std::string_view name) { return !old_names.contains(name) && outer.find(name) != kNone; });
}

/// Puts the nodes and the weights of `body` back into the subgraph that it was made from.
void put_back(const Model& body, const Graph& index, onnx::GraphProto& subgraph) {
  const onnx::GraphProto& folded = body.proto->graph();
  *subgraph.mutable_node() = folded.node();
  *subgraph.mutable_value_info() = folded.value_info();
  *subgraph.mutable_sparse_initializer() = folded.sparse_initializer();
  *subgraph.mutable_initializer() = folded.initializer();

  const auto is_captured = [&](const auto& item) {
    const ValueId id = index.find(item.name());
    return id != kNone && index.values[id].is_outer;
  };
  erase_fields_if(*subgraph.mutable_initializer(), is_captured);
}

bool fold_at_any_depth(Model& model, Folding what, const DimSizes& dims = {});

bool fold_in_subgraphs(Model& model, Folding what, const DimSizes& dims) {
  const Graph& graph = model.graph;
  const auto has_work = [&](const Node& node) { return may_be_folded_inside(node, what); };
  if (opset_version(model.proto->opset_import(), "") < kFirstOpsetToFoldInside ||
      std::ranges::none_of(graph.nodes, has_work))
    return false;

  const Inference shapes = infer_shapes(model, {.dims = dims, .distrust_declarations = true});
  GraphEditor editor(model);
  bool has_changed = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!has_work(node)) continue;

    onnx::NodeProto folded = *node.proto;
    for (onnx::AttributeProto& attribute : *folded.mutable_attribute()) {
      if (!attribute.has_g()) continue;
      const Subgraph& subgraph = *node.subgraph(attribute.name());
      Model body = subgraph_model(model, shapes.types, node, subgraph, {});
      const bool has_inlined = what >= Folding::kSizes && inline_decided_ifs(body, {});
      const bool has_folded = fold_at_any_depth(body, what);
      if (!(has_inlined || has_folded) || shadows_a_name(graph, subgraph.graph, body.graph)) continue;
      remove_unused(body, UnusedInputs::kKeep);
      put_back(body, subgraph.graph, *attribute.mutable_g());
      has_changed = true;
    }
    editor.replace(id, {std::move(folded)});
  }
  if (has_changed) editor.commit();
  return has_changed;
}

bool fold_at_any_depth(Model& model, Folding what, const DimSizes& dims) {
  const bool has_folded = fold_sizes(model, what, dims);
  return fold_in_subgraphs(model, what, dims) || has_folded;
}

}  // namespace

void fold_for_loading(Model& model, Folding what, UnusedInputs inputs, const DimSizes& dims) {
  const bool is_all = what >= Folding::kSizes;
  bool has_changed = is_all && inline_measuring_functions(model);
  has_changed |= inline_decided_ifs(model, dims);
  has_changed |= what >= Folding::kIfsAndTopK && fold_at_any_depth(model, what, dims);
  has_changed |= is_all && store_reshaped_tables(model);
  if (has_changed) remove_unused(model, inputs);
}

}  // namespace onnxsplit
