// GroupQueryAttention takes no mask, but two numbers that exporters work out from one:
//
//   past_seq_len  = ReduceSum(mask) - 1      the index of the last token
//   total_seq_len = Shape(mask)[1]
//
// We cut the graph there, once we have seen that it computes just these.
#include "rewrite/length_inputs.h"

#include <algorithm>

#include "base/messages.h"
#include "model/group_query.h"
#include "rewrite/decided_ifs.h"
#include "rewrite/editor.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kEvicts = "sliding_window_cache";

const Node* maker_of(const Graph& graph, ValueId id) {
  return id == kNone || graph.values[id].producer == kNone ? nullptr
                                                           : &graph.nodes[graph.values[id].producer];
}

/// Goes back through the nodes that keep each integer as it is.
ValueId origin_of(const Graph& graph, const Inference& shapes, ValueId id) {
  while (const Node* node = maker_of(graph, id)) {
    const int element = shapes.types[id].element;
    const bool keeps = node->is("Identity") || node->is("Reshape") || node->is("Squeeze") ||
                       node->is("Unsqueeze") ||
                       (node->is("Cast") && (element == TensorProto::INT32 || element == TensorProto::INT64));
    if (!keeps || node->inputs.empty()) break;
    id = node->inputs[0];
  }
  return id;
}

/// The input whose rows are summed for this index of the last token, or kNone.
ValueId summed_mask(const Model& model, const Inference& shapes, ValueId last_index) {
  const Graph& graph = model.graph;
  const Node* sub = maker_of(graph, last_index);
  if (sub == nullptr || !sub->is("Sub") || sub->inputs.size() != 2 || sub->inputs[1] == kNone ||
      shapes.types[sub->inputs[1]].scalar() != 1)
    return kNone;

  const ValueId total = origin_of(graph, shapes, sub->inputs[0]);
  const Node* sum = maker_of(graph, total);
  if (sum == nullptr || !sum->is("ReduceSum") || sum->inputs.empty()) return kNone;

  const ValueId mask = origin_of(graph, shapes, sum->inputs[0]);
  if (mask == kNone || !model.is_input(mask)) return kNone;
  const std::optional<Shape>& rows = shapes.types[mask].shape;
  const std::optional<Shape>& sums = shapes.types[total].shape;
  return rows && rows->size() == 2 && sums && product(*sums) == rows->front() ? mask : kNone;
}

LengthSource length_source_of(const Model& model, const Inference& shapes, const Node& attention) {
  const Graph& graph = model.graph;
  const ValueId last_index = origin_of(graph, shapes, attention.inputs[group_query::kLastTokenIndex]);
  const ValueId total = origin_of(graph, shapes, attention.inputs[group_query::kTotalLength]);
  if (last_index != kNone && total != kNone) {
    if (model.is_input(last_index) && model.is_input(total))
      return {.last_index = graph.name(last_index), .total_length = graph.name(total)};

    const ValueId mask = summed_mask(model, shapes, last_index);
    if (mask != kNone && shapes.types[total].scalar() == shapes.types[mask].shape.value_or(Shape(2)).back())
      return {.mask = graph.name(mask)};
  }
  fail<PlanError>(
      "{} gets its lengths neither from inputs nor as the sum and the length of a mask, so GenAI cannot feed "
      "them; split without {}",
      describe_node(*attention.proto), option("genai-config"));
}

void add_length_input(onnx::GraphProto& graph, const std::string& name, int rank) {
  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(name);
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(TensorProto::INT32);
  for (int axis = 0; axis < rank; ++axis) type.mutable_shape()->add_dim()->set_dim_value(1);
}

/// GenAI gives a node the same buffer to read its cache from and to write it to.
void declare_one_buffer(Model& model, const Node& attention, size_t past, size_t present) {
  if (attention.outputs.size() <= present || attention.outputs[present] == kNone ||
      attention.inputs[past] == kNone)
    return;
  const onnx::ValueInfoProto* read = model.graph.values[attention.inputs[past]].input;
  const std::string_view written = model.graph.values[attention.outputs[present]].name;
  for (onnx::ValueInfoProto& output : *model.proto->mutable_graph()->mutable_output())
    if (read != nullptr && output.name() == written) *output.mutable_type() = read->type();
}

void require_unread(const Graph& graph, const std::string& mask) {
  const ValueId id = graph.find(mask);
  for (const Node& node : graph.nodes)
    if (std::ranges::count(node.reads, id) > 0)
      fail<PlanError>("{} needs '{}', which a static GenAI pipeline is not fed; split without {}",
                      describe_node(*node.proto), mask, option("genai-config"));
}

}  // namespace

LengthSource find_length_source(const Model& model) {
  const Inference shapes = infer_shapes(model, {.distrust_declarations = true});
  std::optional<LengthSource> shared;
  for (const Node& node : model.graph.nodes) {
    if (!group_query::is_attention(node)) continue;
    const LengthSource own = length_source_of(model, shapes, node);
    if (shared && std::tie(own.mask, own.last_index, own.total_length) !=
                      std::tie(shared->mask, shared->last_index, shared->total_length))
      fail<PlanError>(
          "{} has other lengths than the layers before it, and GenAI feeds one pair; split without {}",
          describe_node(*node.proto), option("genai-config"));
    shared = own;
  }

  if (!shared)
    fail<PlanError>(
        "a static GenAI pipeline needs a model that attends with GroupQueryAttention, and this one does not; "
        "export it with GenAI's builder, or split without {}",
        option("genai-config"));
  return *shared;
}

int64_t least_cache_length(const Node& node) {
  if (!group_query::is_attention(node)) return 0;
  return node.integer(kEvicts, 0) != 0 ? node.integer("local_window_size", 0) : 0;
}

bool drop_needless_evictions(Model& model, const DimSizes& dims) {
  if (std::ranges::none_of(model.graph.nodes, [](const Node& node) { return least_cache_length(node) > 0; }))
    return false;
  const Inference shapes = infer_shapes(model, {.dims = dims});

  GraphEditor editor(model);
  bool has_dropped = false;
  for (NodeId id = 0; id < model.graph.nodes.size(); ++id) {
    const Node& node = model.graph.nodes[id];
    if (least_cache_length(node) == 0 || node.inputs[group_query::kPastKey] == kNone) continue;
    const Shape cache = shapes.types[node.inputs[group_query::kPastKey]].shape.value_or(Shape());
    if (cache.size() != 4 || cache[2].constant().value_or(INT64_MAX) >= least_cache_length(node)) continue;

    onnx::NodeProto attention = *node.proto;
    erase_fields_if(*attention.mutable_attribute(),
                    [](const onnx::AttributeProto& attribute) { return attribute.name() == kEvicts; });
    editor.replace(id, {std::move(attention)});
    has_dropped = true;
  }
  if (has_dropped) editor.commit();
  return has_dropped;
}

void replace_mask_by_lengths(Model& model, const DimSizes& dims) {
  const std::string mask = find_length_source(model).mask;
  if (mask.empty()) return;

  drop_needless_evictions(model, dims);
  GraphEditor editor(model);
  for (const std::string name : {kLastIndexInput, kTotalLengthInput})
    if (editor.unique_name(name) != name)
      fail<PlanError>("the model already has a tensor '{}'; rename it with {}", name,
                      command("extract", {{"rename"}}));

  for (NodeId id = 0; id < model.graph.nodes.size(); ++id) {
    const Node& node = model.graph.nodes[id];
    if (!group_query::is_attention(node)) continue;
    declare_one_buffer(model, node, group_query::kPastKey, group_query::kPresentKey);
    declare_one_buffer(model, node, group_query::kPastValue, group_query::kPresentValue);

    onnx::NodeProto attention = *node.proto;
    attention.set_input(group_query::kLastTokenIndex, kLastIndexInput);
    attention.set_input(group_query::kTotalLength, kTotalLengthInput);
    editor.replace(id, {std::move(attention)});
  }
  // With the shapes that GenAI feeds.
  add_length_input(*model.proto->mutable_graph(), kLastIndexInput, 2);
  add_length_input(*model.proto->mutable_graph(), kTotalLengthInput, 1);
  editor.commit();

  inline_decided_ifs(model, dims);  // rotary tables may be chosen by the mask's length
  remove_unused(model, UnusedInputs::kKeep);
  require_unread(model.graph, mask);
}

}  // namespace onnxsplit
