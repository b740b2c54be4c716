#include "analysis/runtime_memory.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/op_costs.h"

namespace onnxsplit {

uint64_t with_session(uint64_t bytes) {
  // A small shard has few nodes and few kinds of kernel.
  constexpr uint64_t kMostForASession = 6'000'000;
  return bytes + std::min(bytes / 3, kMostForASession);
}

int scratch_copies(const Node& node) {
  if (node.is("Where")) return 2;                   // it selects from each side, and then merges the two
  return node.op == "GroupQueryAttention" ? 4 : 0;  // queries, keys and values, transposed and rotated
}

std::vector<bool> find_fused_values(const Graph& graph) {
  std::vector<uint32_t> readers(graph.values.size());
  for (const ValueId id : graph.outputs) ++readers[id];
  for (const Node& node : graph.nodes)
    for (const ValueId id : node.reads) ++readers[id];

  std::vector<bool> is_fused(graph.values.size());
  const auto can_fuse = [&](ValueId id) {
    const NodeId maker = graph.values[id].producer;
    return readers[id] == 1 && maker != kNone && graph.nodes[maker].is("Conv");
  };
  for (const Node& node : graph.nodes) {
    if (!node.is("Add") && !node.is("BatchNormalization")) continue;
    if (const auto* fused = std::ranges::find_if(node.reads, can_fuse); fused != node.reads.end())
      is_fused[*fused] = true;
  }
  return is_fused;
}

std::vector<double> find_padding(const Graph& graph, std::span<const Type> types) {
  constexpr int64_t kBlock = 16;  // with AVX-512, the widest
  static constexpr auto kFollowers =
      std::to_array<std::string_view>({"Relu", "Add", "BatchNormalization", "MaxPool", "AveragePool"});

  std::vector<double> padding(graph.values.size(), 1);
  for (const Node& node : graph.nodes) {
    if (!node.is_standard || !node.has_input(0) || node.outputs.empty() || node.outputs[0] == kNone) continue;
    if (std::ranges::count(kFollowers, node.op) > 0) padding[node.outputs[0]] = padding[node.inputs[0]];

    const Type& type = types[node.outputs[0]];
    if (node.op != "Conv" || type.element != TensorProto::FLOAT || !type.shape || type.shape->size() != 4)
      continue;
    if (const int64_t channels = (*type.shape)[1].constant().value_or(0); channels > 0)
      padding[node.outputs[0]] =
          std::ceil(static_cast<double>(channels) / kBlock) * kBlock / static_cast<double>(channels);
  }
  return padding;
}

ValueId overwritten_input(const Graph& graph, const std::vector<bool>& is_fused, const Node& node) {
  static constexpr auto kInPlace =
      std::to_array<std::string_view>({"Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Relu",
                                       "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "Tanh"});
  if (!node.is_standard || !node.has_input(0)) return kNone;
  if (std::ranges::count(kInPlace, node.op) > 0) return node.inputs[0];

  // A convolution adds its result onto the residual.
  if (!node.is("Add") || !node.has_input(1) || is_fused[node.inputs[0]] == is_fused[node.inputs[1]])
    return kNone;
  const ValueId residual = node.inputs[is_fused[node.inputs[0]] ? 1 : 0];
  return graph.values[residual].producer != kNone ? residual : kNone;
}

// What the optimizer makes of a weight stays beside it: a convolution's own layout, or a folded Reshape's
// result.
WeightForms forms_of(const Graph& graph, const Node& reader, const Weight& weight) {
  // Its scales stay, and go into the packed blocks too.
  if (reader.op == "MatMulNBits" && is_real(weight.tensor->data_type())) return {.packed = true};
  if (!weight.is_matrix() || !is_product(reader)) return {};
  const bool is_direct =
      std::ranges::any_of(reader.reads, [&](ValueId id) { return graph.values[id].name == weight.name; });
  return {.as_stored = reader.is("Conv") || !is_direct, .packed = true};
}

}  // namespace onnxsplit
