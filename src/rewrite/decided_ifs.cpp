#include "rewrite/decided_ifs.h"

#include <algorithm>

#include "base/messages.h"
#include "rewrite/editor.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

/// Null unless the node is an If whose condition is known.
const onnx::GraphProto* taken_branch(const Node& node, const Inference& shapes) {
  if (!node.is("If") || !node.has_input(0)) return nullptr;
  const std::optional<int64_t> condition = shapes.types[node.inputs[0]].scalar().constant();
  if (!condition) return nullptr;

  const onnx::AttributeProto* branch = node.attribute(*condition != 0 ? "then_branch" : "else_branch");
  return branch != nullptr && branch->g().output_size() == node.proto->output_size() ? &branch->g() : nullptr;
}

bool open_outermost(Model& model, const DimSizes& dims, const Observer& observer) {
  if (std::ranges::none_of(model.graph.nodes, [](const Node& node) { return node.is("If"); })) return false;
  const Inference shapes = infer_shapes(model, {.dims = dims, .distrust_declarations = true});

  GraphEditor editor(model);
  bool has_opened = false;
  for (NodeId id = 0; id < model.graph.nodes.size(); ++id) {
    const onnx::GraphProto* branch = taken_branch(model.graph.nodes[id], shapes);
    if (branch == nullptr) continue;
    explain(observer, fmt::format("replacing {} by its branch", describe_node(*model.graph.nodes[id].proto)));
    editor.inline_graph(id, *branch);
    has_opened = true;
  }
  if (has_opened) editor.commit();
  return has_opened;
}

}  // namespace

bool inline_decided_ifs(Model& model, const DimSizes& dims, const Observer& observer) {
  // A branch may hold further Ifs, which come into the main graph with it.
  bool has_opened = false;
  while (open_outermost(model, dims, observer)) has_opened = true;
  return has_opened;
}

}  // namespace onnxsplit
