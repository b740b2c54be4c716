// No rule divides an axis that is summed over, so each element of a result is the same sum in a piece as in
// the whole. But floats must also be added in the same order, and ONNX Runtime picks that order by the
// shapes. The spacings here keep each piece on the path that the whole takes.
#include "rewrite/divide_rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "model/weight_ops.h"
#include "rewrite/tensor_slices.h"

namespace onnxsplit {
namespace {

/// A product of one row or one column has kernels of its own.
constexpr int64_t kShortestMatrix = 2;
/// Kernels take this many columns at a time, and sum those that are left over in another order.
constexpr int64_t kKernelColumns = 4;
/// Unless its weight was packed when the model loaded, a product sums in blocks of this length...
constexpr int64_t kSummedBlock = 128;
/// ...and in longer ones if it has no more columns than this.
constexpr int64_t kNarrowColumns = 64;

constexpr int kNegativeAxesOpset = 11;
constexpr int kWhereOpset = 9;

/// An op whose output has a column, or a channel, for each of its weight's.
struct ProductOp {
  std::string_view op;
  size_t weight = 1;
  std::array<size_t, 3> companions{};  ///< inputs with one value, or with one for each column; 0 for none
  bool sums_floats = false;
};

constexpr std::array kMatrixOps = {
    ProductOp{.op = "MatMul", .sums_floats = true},
    ProductOp{.op = "Gemm", .companions = {2}, .sums_floats = true},
    ProductOp{.op = "MatMulInteger", .companions = {3}},
    ProductOp{.op = "QLinearMatMul", .weight = 3, .companions = {4, 5}},
    ProductOp{.op = "DynamicQuantizeMatMul", .companions = {2, 3, 4}},
    ProductOp{.op = "MatMulIntegerToFloat", .companions = {3, 5, 6}},
};

constexpr std::array kConvolutionOps = {
    ProductOp{.op = "Conv", .companions = {2}, .sums_floats = true},
    ProductOp{.op = "ConvInteger", .companions = {3}},
    ProductOp{.op = "QLinearConv", .weight = 3, .companions = {4, 5, 8}},
};

bool add_companions(const TypedNode& product, const ProductOp& op, Division& division) {
  return std::ranges::all_of(
      op.companions, [&](size_t input) { return input == 0 || add_broadcast(product, input, 0, division); });
}

/// The output's axis that is `from_end` before the last, as this opset's Concat can name it.
std::optional<int64_t> axis_from_end(const TypedNode& product, int64_t from_end) {
  if (product.opset() >= kNegativeAxesOpset) return -1 - from_end;
  const std::optional<Shape>& shape = product.output_type().shape;
  return shape ? std::optional(std::ssize(*shape) - 1 - from_end) : std::nullopt;
}

Spacing unpacked_spacing(int64_t columns, int64_t summed) {
  return {.length = columns,
          .multiple = kKernelColumns,
          .shortest = summed > kSummedBlock ? kNarrowColumns + 1 : kShortestMatrix};
}

std::optional<Division> by_columns(const TypedNode& product, const ProductOp& op) {
  const std::vector<int64_t> dims = product.dims(op.weight);
  if (dims.size() < 2) return std::nullopt;
  const bool is_transposed = product.node.integer("transB", 0) != 0;
  const size_t axis = dims.size() - (is_transposed ? 2 : 1);
  const int64_t summed = dims[dims.size() - (is_transposed ? 1 : 2)];

  Division division{.spacing = {.length = dims[axis], .shortest = kShortestMatrix},
                    .inputs = {{.input = op.weight, .axis = axis}},
                    .output_axis = axis_from_end(product, 0)};
  const TensorProto* stored = stored_tensor(product.model, product.node.inputs[op.weight]);
  const bool is_packed = stored != nullptr && stored->data_type() == TensorProto::FLOAT && dims.size() == 2;
  if (op.sums_floats && !is_packed) division.spacing = unpacked_spacing(dims[axis], summed);

  return add_companions(product, op, division) && division.output_axis ? std::optional(division)
                                                                       : std::nullopt;
}

/// For a weight on the left of a MatMul or a Gemm.
std::optional<Division> by_rows(const TypedNode& product) {
  const std::vector<int64_t> dims = product.dims(0);
  if (dims.size() < 2 || !product.has(1)) return std::nullopt;
  const std::optional<Shape>& right = product.type(1).shape;
  if (!right) return std::nullopt;
  const size_t axis = dims.size() - (product.node.integer("transA", 0) != 0 ? 1 : 2);

  Division division{
      .spacing = {.length = dims[axis], .multiple = kKernelColumns, .shortest = kShortestMatrix},
      .inputs = {{.input = 0, .axis = axis}},
      .output_axis = axis_from_end(product, right->size() > 1 ? 1 : 0)};
  return add_broadcast(product, 2, 1, division) && division.output_axis ? std::optional(division)
                                                                        : std::nullopt;
}

/// MatMulNBits keeps all that belongs to a column together, though its scales may be one flat list.
std::optional<Division> by_packed_columns(const TypedNode& product) {
  constexpr std::array<size_t, 4> kByColumn = {1, 2, 3, 5};  // the weight, scales, zero points and bias
  const int64_t columns = product.node.integer("N", 0);
  if (columns < 1 || !product.has(1)) return std::nullopt;

  Division division{.spacing = unpacked_spacing(columns, product.node.integer("K", 0)),
                    .output_axis = axis_from_end(product, 0)};
  for (const size_t input : kByColumn) {
    if (!product.has(input)) continue;
    const std::vector<int64_t> dims = product.dims(input);
    if (dims.empty() || dims.front() == 0 || dims.front() % columns != 0) return std::nullopt;
    division.inputs.push_back({.input = input, .times = dims.front() / columns});
  }
  return division.output_axis ? std::optional(division) : std::nullopt;
}

std::optional<Division> by_filters(const TypedNode& convolution, const ProductOp& op) {
  const std::vector<int64_t> dims = convolution.dims(op.weight);
  if (dims.empty() || convolution.node.integer("group", 1) != 1) return std::nullopt;

  Division division{
      .spacing = {.length = dims.front(),
                  .multiple = op.sums_floats ? kKernelColumns : 1,
                  .shortest = kShortestMatrix},
      .inputs = {{.input = op.weight}},
      .output_axis = convolution.node.integer("channels_last", 0) != 0 ? std::ssize(dims) - 1 : 1};
  return add_companions(convolution, op, division) ? std::optional(division) : std::nullopt;
}

/// For a scale or a zero point: there is one for the tensor, for each position of an axis, or for each block.
std::optional<DividedInputs> quantized_inputs(const TypedNode& node, size_t axis) {
  const int64_t block = node.node.integer("block_size", 0);
  const bool is_quantized_axis = node.axis("axis", 1) == axis;

  DividedInputs inputs = {{.input = 0, .axis = axis}};
  for (const size_t input : {1, 2}) {
    if (!node.has(input) || node.type(input).static_count() == 1) continue;
    if (node.dims(input).empty()) return std::nullopt;
    if (block > 0)
      inputs.push_back({.input = input, .axis = axis, .per = is_quantized_axis ? block : 1});
    else if (is_quantized_axis)
      inputs.push_back({.input = input});
  }
  return inputs;
}

}  // namespace

std::vector<int64_t> static_dims(const Type& type) {
  if (!type.shape) return {};
  return constants_of(*type.shape).value_or(std::vector<int64_t>());
}

bool TypedNode::is(std::string_view op) const {
  return node.op == op && node.callee == kNone && node.outputs.size() == 1 && node.outputs.front() != kNone &&
         is_known_weight_op(plain_domain(node.proto->domain()), op, node.inputs.size()) &&
         node.proto->overload().empty() && unknown_attribute(node).empty();
}

std::string unknown_attribute(const Node& node) {
  const std::string_view domain = plain_domain(node.proto->domain());
  if (!is_known_weight_op(domain, node.op, 0)) return "";
  for (const onnx::AttributeProto& attribute : node.proto->attribute())
    if (!is_known_weight_attribute(domain, node.op, attribute.name(), attribute.i())) return attribute.name();
  return "";
}

std::optional<size_t> TypedNode::axis(std::string_view attribute, int64_t fallback) const {
  const int64_t rank = std::ssize(dims(0));
  const int64_t named = node.integer(attribute, fallback);
  if (named < -rank || named >= rank) return std::nullopt;
  return named < 0 ? named + rank : named;
}

std::vector<int64_t> TypedNode::dims(size_t input) const {
  return has(input) ? static_dims(type(input)) : std::vector<int64_t>();
}

bool add_broadcast(const TypedNode& node, size_t input, size_t from_end, Division& division) {
  if (!node.has(input)) return true;
  const std::optional<Shape>& shape = node.type(input).shape;
  if (!shape) return false;
  if (shape->size() <= from_end) return true;

  const size_t axis = shape->size() - 1 - from_end;
  const std::optional<int64_t> length = (*shape)[axis].constant();
  if (length == division.spacing.length) division.inputs.push_back({.input = input, .axis = axis});
  return length == division.spacing.length || length == 1;
}

std::vector<Division> product_divisions(const TypedNode& product) {
  std::vector<Division> divisions;
  const auto offer = [&](std::optional<Division> division) {
    if (division) divisions.push_back(std::move(*division));
  };

  for (const ProductOp& op : kMatrixOps)
    if (product.is(op.op)) offer(by_columns(product, op));
  for (const ProductOp& op : kConvolutionOps)
    if (product.is(op.op)) offer(by_filters(product, op));
  if (product.is("MatMul") || product.is("Gemm")) offer(by_rows(product));
  if (product.is("MatMulNBits")) offer(by_packed_columns(product));
  return divisions;
}

std::optional<Division> lookup_division(const TypedNode& lookup) {
  const bool is_quantized = lookup.is("GatherBlockQuantized");
  if ((!is_quantized && !lookup.is("Gather")) || !lookup.has(1) || lookup.opset() < kWhereOpset)
    return std::nullopt;
  const std::optional<size_t> axis = lookup.axis(is_quantized ? "gather_axis" : "axis", 0);
  if (!axis || !axis_from_end(lookup, 0)) return std::nullopt;

  Division division{.spacing = {.length = lookup.dims(0)[*axis]}, .inputs = {{.input = 0, .axis = *axis}}};
  if (!std::in_range<int32_t>(division.spacing.length)) return std::nullopt;  // rows are chosen as int32
  if (!is_quantized) return division;

  const int64_t block = lookup.axis("quantize_axis", 1) == axis ? lookup.node.integer("block_size", 128) : 1;
  for (const size_t input : {2, 3})
    if (lookup.has(input)) division.inputs.push_back({.input = input, .axis = *axis, .per = block});
  return division;
}

std::optional<DividedInputs> inputs_along(const TypedNode& conversion, size_t axis) {
  if (conversion.is("Identity") || conversion.is("Cast")) return DividedInputs{{.axis = axis}};
  if (conversion.is("DequantizeLinear") || conversion.is("QuantizeLinear"))
    return quantized_inputs(conversion, axis);

  const std::vector<int64_t> dims = conversion.dims(0);
  if (conversion.is("Transpose") && axis < dims.size()) {
    const onnx::AttributeProto* order = conversion.node.attribute("perm");
    if (order == nullptr) return DividedInputs{{.axis = dims.size() - 1 - axis}};
    if (order->ints_size() != std::ssize(dims)) return std::nullopt;
    return DividedInputs{{.axis = static_cast<size_t>(order->ints(static_cast<int>(axis)))}};
  }

  // As when a quantized head lends its weight to the lookup: each row is whole rows of the input.
  if (!conversion.is("Reshape") || !conversion.has(1) || axis != 0 || dims.empty()) return std::nullopt;
  const std::optional<Shape>& shape = conversion.output_type().shape;
  const int64_t rows = shape && !shape->empty() ? shape->front().constant().value_or(0) : 0;
  if (rows == 0 || dims.front() % rows != 0) return std::nullopt;
  return DividedInputs{{.times = dims.front() / rows}};
}

}  // namespace onnxsplit
