// Inference notices a misfit only where it needs both sizes for a result. A model that is given new sizes
// must also suit the operands that shape no result, such as the scale of a normalization.
#include "cut/misfits.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>

#include <array>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// An axis of an op's first input, and the axis of another input that has its size.
struct Match {
  std::string_view ops;
  int axis = 0;
  size_t operand = 1;
  int operand_axis = 0;
  bool is_by_group = false;
};

constexpr auto kMatches = std::to_array<Match>({
    {.ops = "Conv ConvInteger DeformConv", .axis = 1, .operand_axis = 1, .is_by_group = true},
    {.ops = "QLinearConv", .axis = 1, .operand = 3, .operand_axis = 1, .is_by_group = true},
    {.ops = "ConvTranspose BatchNormalization InstanceNormalization", .axis = 1},
    {.ops = "LayerNormalization RMSNormalization", .axis = -1, .operand_axis = -1},
    {.ops = "LSTM GRU RNN", .axis = 2, .operand_axis = 2},
    {.ops = "LSTM GRU RNN", .axis = 1, .operand = 5, .operand_axis = 1},
});

bool is_among(const Node& node, std::string_view ops) {
  return node.is_standard && absl::c_linear_search(absl::StrSplit(ops, ' '), node.op);
}

std::optional<int64_t> size_at(const Node& node, const Inference& shapes, size_t input, int64_t axis) {
  if (!node.has_input(input)) return std::nullopt;
  const Shape shape = shapes.types[node.inputs[input]].shape.value_or(Shape());
  if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) return std::nullopt;
  return shape[axis < 0 ? axis + shape.size() : axis].constant();
}

std::string misfit_of_operands(const Node& node, const Inference& shapes) {
  for (const Match& match : kMatches) {
    if (!is_among(node, match.ops) || node.integer("layout", 0) != 0) continue;
    const auto size = size_at(node, shapes, 0, match.axis);
    const auto operand = size_at(node, shapes, match.operand, match.operand_axis);
    if (!size || !operand || (match.axis < 0 && operand == 1)) continue;

    const Dim needed = Dim(*operand) * (match.is_by_group ? node.integer("group", 1) : 1);
    if (needed != *size)
      return fmt::format("needs the size {} on axis {}, not {}", needed.text(), match.axis, *size);
  }
  return "";
}

std::string misfit_of_axis(const Node& node, const Inference& shapes) {
  if (!node.has_input(0) || !shapes.types[node.inputs[0]].shape) return "";
  const Shape& shape = *shapes.types[node.inputs[0]].shape;
  const int64_t axis = node.integer("axis", 0);
  if (is_among(node, "Softmax LogSoftmax Hardmax LpNormalization LayerNormalization RMSNormalization") &&
      (axis < -std::ssize(shape) || axis >= std::ssize(shape)))
    return fmt::format("finds no axis {} in {}", axis, to_text(shape));

  const auto size = node.is("Gather") ? size_at(node, shapes, 0, axis) : std::nullopt;
  if (!size || !node.has_input(1)) return "";
  const auto& indices = shapes.types[node.inputs[1]].contents;
  for (const Element& index : indices ? *indices : Elements())
    if (surely_at_most(*size, index.value) || surely_at_most(index.value, -*size - 1))
      return fmt::format("finds no index {} on axis {} of {}", index.value.text(), axis, to_text(shape));
  return "";
}

}  // namespace

std::string find_misfit(const Graph& graph, const Inference& shapes) {
  if (!shapes.invalid_nodes.empty()) return shapes.invalid_nodes.front();
  for (const Node& node : graph.nodes)
    for (const auto misfit_of : {misfit_of_operands, misfit_of_axis})
      if (const std::string misfit = misfit_of(node, shapes); !misfit.empty())
        return fmt::format("{} {}", describe_node(*node.proto), misfit);
  return "";
}

}  // namespace onnxsplit
