#include "cut/extract.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "cut/declarations.h"

namespace onnxsplit {
namespace {

void copy_weight(const Model& model, const Inference& shapes, ValueId id, onnx::GraphProto& graph) {
  const Value& value = model.graph.values[id];
  if (value.initializer != nullptr) *graph.add_initializer() = *value.initializer;
  if (value.sparse != nullptr) *graph.add_sparse_initializer() = *value.sparse;
  if (model.proto->ir_version() < 4) *graph.add_input() = declare_input(model, shapes, id);
}

/// The value_info and annotations of the values that a part holds.
void copy_annotations(const Model& model, const Inference& shapes, const Shard& part,
                      onnx::GraphProto& graph) {
  const onnx::GraphProto& source = model.proto->graph();
  if (source.value_info().empty() && source.quantization_annotation().empty()) return;

  absl::flat_hash_set<ValueId> held(part.inputs.begin(), part.inputs.end());
  held.insert(part.outputs.begin(), part.outputs.end());
  const auto annotate = [&](ValueId id) {
    if (id == kNone || !held.insert(id).second) return;
    if (auto info = confirmed_value_info(model, shapes, id)) *graph.add_value_info() = std::move(*info);
  };
  std::ranges::for_each(part.initializers, annotate);
  for (const NodeId id : part.nodes) std::ranges::for_each(model.graph.nodes[id].outputs, annotate);

  for (const onnx::TensorAnnotation& annotation : source.quantization_annotation()) {
    if (!held.contains(model.graph.find(annotation.tensor_name()))) continue;
    *graph.add_quantization_annotation() = annotation;
    // No node need read the scale and the zero point that it names.
    for (const auto& parameter : annotation.quant_parameter_tensor_names()) {
      const ValueId id = model.graph.find(parameter.value());
      if (id != kNone && model.graph.values[id].has_weight() && held.insert(id).second)
        copy_weight(model, shapes, id, graph);
    }
  }
}

}  // namespace

Model extract_part(const Model& model, const Inference& shapes, const Shard& part, NodeCopies nodes) {
  Model result = empty_like(model);
  onnx::GraphProto& graph = *result.proto->mutable_graph();

  for (const onnx::NodeProto& node : part.rebuilt) *graph.add_node() = node;
  for (const NodeId id : part.nodes) {
    const onnx::NodeProto* node = model.graph.nodes[id].proto;
    if (nodes == NodeCopies::kOwn)
      *graph.add_node() = *node;
    else
      graph.mutable_node()->UnsafeArenaAddAllocated(const_cast<onnx::NodeProto*>(node));
  }
  for (const ValueId id : part.inputs) *graph.add_input() = declare_input(model, shapes, id);
  for (const ValueId id : part.initializers) copy_weight(model, shapes, id, graph);
  for (const ValueId id : part.outputs) *graph.add_output() = declare_output(model, shapes, id);
  copy_annotations(model, shapes, part, graph);
  for (const uint32_t callee : called_functions(model, part.nodes))
    *result.proto->add_functions() = *model.functions[callee].proto;

  index_model(result);
  return result;
}

}  // namespace onnxsplit
