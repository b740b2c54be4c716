// A Gather, a Slice or a Split that takes a fixed part out of a weight gives way to that part:
//
//   w3 = Gather(stack, 3)   ->   w3 = Identity(stack_slice3)
//
// The Identity has to stay. ONNX Runtime packs a weight that a MatMul reads directly, and then sums in
// another order.
#include "rewrite/slice_weights.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "base/messages.h"
#include "model/limits.h"
#include "rewrite/divide_rules.h"
#include "rewrite/tensor_slices.h"

namespace onnxsplit {
namespace {

using Integers = std::vector<int64_t>;

/// What one output of a node takes out of the weight.
struct WeightSlice {
  AxisRange range;
  Integers dims;  ///< of the output, which may lack the axis

  auto operator<=>(const WeightSlice&) const = default;
};

struct StackedWeight {
  ValueId id = kNone;
  std::map<NodeId, std::vector<WeightSlice>> slices;  ///< by reader, and by its output
  uint64_t largest_slice = 0;
};

/// A list that older opsets have as an attribute and newer ones as an input. It is empty if there is neither,
/// and nothing if it is unknown.
std::optional<Integers> listed(const TypedNode& typed, std::string_view attribute, size_t input) {
  if (const onnx::AttributeProto* list = typed.node.attribute(attribute))
    return Integers(list->ints().begin(), list->ints().end());
  if (!typed.has(input)) return Integers();
  if (!typed.type(input).contents) return std::nullopt;

  Shape values;
  for (const Element& element : *typed.type(input).contents) values.push_back(element.value);
  return constants_of(values);
}

std::vector<AxisRange> gathered_range(const TypedNode& gather) {
  const std::optional<size_t> axis = gather.axis("axis", 0);
  std::optional<Integers> indices = listed(gather, "indices", 1);
  if (!axis || !indices || indices->empty() || gather.dims(1).size() > 1) return {};

  for (int64_t& index : *indices) index += index < 0 ? gather.dims(0)[*axis] : 0;
  const auto jumps = [](int64_t index, int64_t next) { return next - 1 != index; };
  if (std::ranges::min(*indices) < 0 || std::ranges::max(*indices) >= gather.dims(0)[*axis] ||
      std::ranges::adjacent_find(*indices, jumps) != indices->end())
    return {};
  return {{.axis = *axis, .begin = indices->front(), .end = indices->back() + 1}};
}

/// Only for a Slice that shortens one axis.
std::vector<AxisRange> sliced_range(const TypedNode& slice) {
  const Integers whole = slice.dims(0);
  const Integers part = static_dims(slice.output_type());
  const std::optional<Integers> starts = listed(slice, "starts", 1);
  const std::optional<Integers> axes = listed(slice, "axes", 3);
  const std::optional<Integers> steps = listed(slice, "steps", 4);
  if (!starts || !axes || !steps || part.size() != whole.size()) return {};
  if (*steps != Integers(steps->size(), 1) || (!axes->empty() && axes->size() != starts->size())) return {};

  std::vector<AxisRange> shortened;
  for (size_t i = 0; i < starts->size(); ++i) {
    const int64_t named = axes->empty() ? static_cast<int64_t>(i) : (*axes)[i];
    const size_t axis = named < 0 ? named + std::ssize(whole) : named;
    if (axis >= whole.size()) return {};
    if (part[axis] == whole[axis]) continue;

    const int64_t start = (*starts)[i];
    const int64_t begin = std::clamp<int64_t>(start < 0 ? start + whole[axis] : start, 0, whole[axis]);
    shortened.push_back({.axis = axis, .begin = begin, .end = begin + part[axis]});
  }
  return shortened;
}

std::vector<AxisRange> split_ranges(const TypedNode& split) {
  const std::optional<size_t> axis = split.axis("axis", 0);
  if (!axis) return {};

  std::vector<AxisRange> ranges;
  int64_t end = 0;
  for (const ValueId output : split.node.outputs) {
    const Integers dims = static_dims(split.shapes.types[output]);
    if (*axis >= dims.size()) return {};
    ranges.push_back({.axis = *axis, .begin = end, .end = end + dims[*axis]});
    end = ranges.back().end;
  }
  return end == split.dims(0)[*axis] ? ranges : std::vector<AxisRange>();
}

/// One range for each output, or else any other number of them.
std::vector<AxisRange> ranges_taken(const TypedNode& reader) {
  if (reader.node.is("Gather")) return gathered_range(reader);
  return reader.node.is("Slice") ? sliced_range(reader) : split_ranges(reader);
}

/// The large weights whose readers all look as if they took slices, each with those readers.
std::map<ValueId, std::vector<NodeId>> sliced_candidates(const Model& model) {
  const Graph& graph = model.graph;
  std::vector<bool> varies(graph.values.size());
  std::vector<bool> is_read_whole(graph.values.size());
  for (const ValueId id : graph.inputs) varies[id] = model.is_input(id);
  for (const ValueId id : graph.outputs) is_read_whole[id] = true;

  std::map<ValueId, std::vector<NodeId>> readers;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const bool reads_varying = std::ranges::any_of(node.reads, [&](ValueId read) { return varies[read]; });
    for (const ValueId output : node.outputs)
      if (output != kNone) varies[output] = reads_varying;

    const bool slices = !reads_varying && (node.is("Gather") || node.is("Slice") || node.is("Split")) &&
                        node.has_input(0) && !node.outputs.empty() &&
                        std::ranges::count(node.outputs, kNone) == 0;
    if (slices) readers[node.inputs.front()].push_back(id);
    for (size_t read = slices ? 1 : 0; read < node.reads.size(); ++read)
      is_read_whole[node.reads[read]] = true;
  }

  std::erase_if(readers, [&](const auto& entry) {
    const TensorProto* tensor = stored_tensor(model, entry.first);
    return is_read_whole[entry.first] || tensor == nullptr || tensor_bytes(*tensor) < kMinPayloadBytes;
  });
  return readers;
}

/// Nothing unless each reader takes fixed slices, and those together are no larger than the weight.
std::optional<StackedWeight> as_stacked(const Model& model, const Inference& shapes, ValueId id,
                                        const std::vector<NodeId>& readers) {
  const TensorProto& tensor = *stored_tensor(model, id);
  StackedWeight weight{.id = id};
  std::set<WeightSlice> distinct;
  uint64_t total = 0;

  for (const NodeId reader : readers) {
    const Node& node = model.graph.nodes[reader];
    const std::vector<AxisRange> ranges = ranges_taken({.model = model, .shapes = shapes, .node = node});
    if (ranges.size() != node.outputs.size()) return std::nullopt;

    for (size_t output = 0; output < ranges.size(); ++output) {
      const WeightSlice slice{.range = ranges[output],
                              .dims = static_dims(shapes.types[node.outputs[output]])};
      if (slice.dims.empty() || !can_slice(*model.weights, tensor, slice.range)) return std::nullopt;
      weight.slices[reader].push_back(slice);

      const uint64_t bytes = tensor_bytes(tensor) * (slice.range.end - slice.range.begin) /
                             tensor.dims(static_cast<int>(slice.range.axis));
      weight.largest_slice = std::max(weight.largest_slice, bytes);
      if (distinct.insert(slice).second) total += bytes;
    }
  }
  const bool gains = total <= tensor_bytes(tensor) && weight.largest_slice < tensor_bytes(tensor);
  return gains ? std::optional(std::move(weight)) : std::nullopt;
}

std::vector<StackedWeight> stacked_weights(const Model& model) {
  const std::map<ValueId, std::vector<NodeId>> candidates = sliced_candidates(model);
  if (candidates.empty()) return {};

  const Inference shapes = infer_shapes(model, {.distrust_declarations = true});
  std::vector<StackedWeight> weights;
  for (const auto& [id, readers] : candidates)
    if (std::optional<StackedWeight> weight = as_stacked(model, shapes, id, readers))
      weights.push_back(std::move(*weight));
  return weights;
}

void replace_by_slices(const Model& model, const StackedWeight& weight, GraphEditor& editor) {
  std::map<WeightSlice, std::string> names;
  const auto name_of = [&](const WeightSlice& slice) {
    std::string& name = names[slice];
    if (!name.empty()) return name;

    TensorProto tensor = slice_tensor(*model.weights, *stored_tensor(model, weight.id), slice.range);
    tensor.mutable_dims()->Assign(slice.dims.begin(), slice.dims.end());
    name = editor.unique_name(fmt::format("{}_slice{}", model.graph.name(weight.id), slice.range.begin));
    tensor.set_name(name);
    editor.set_initializer(std::move(tensor));
    return name;
  };

  for (const auto& [reader, slices] : weight.slices) {
    const onnx::NodeProto& node = *model.graph.nodes[reader].proto;
    std::vector<onnx::NodeProto> identities(slices.size());
    for (int output = 0; output < node.output_size(); ++output) {
      onnx::NodeProto& identity = identities[output];
      identity = identity_node(name_of(slices[output]), node.output(output));
      if (!node.name().empty())
        identity.set_name(output == 0 ? node.name() : fmt::format("{}_{}", node.name(), output));
    }
    editor.replace(reader, std::move(identities));
  }
}

}  // namespace

PartSizes find_stacked_weights(const Model& model) {
  PartSizes sizes;
  for (const StackedWeight& weight : stacked_weights(model))
    sizes[model.graph.name(weight.id)] = weight.largest_slice;
  return sizes;
}

void slice_weights(Model& model, const PartSizes& chosen) {
  if (chosen.empty()) return;
  std::vector<StackedWeight> weights = stacked_weights(model);
  std::erase_if(weights,
                [&](const StackedWeight& weight) { return !chosen.contains(model.graph.name(weight.id)); });
  if (weights.empty()) return;

  GraphEditor editor(model);
  for (const StackedWeight& weight : weights) replace_by_slices(model, weight, editor);
  editor.commit();
  remove_unused(model, UnusedInputs::kKeep);
}

}  // namespace onnxsplit
