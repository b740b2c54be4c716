// The pieces of a product are concatenated:
//
//   y = MatMul(x, Transpose(w))   ->   y = Concat(MatMul(x, Transpose(w0)), MatMul(x, Transpose(w1)))
//
// On a CPU, ONNX Runtime keeps the result of a float16 product in float32 for the next node. So those pieces
// are concatenated as float32, which rounds no earlier than the whole did.
//
// Each piece of a table is looked up with every id, and those that it does not hold give ones. The results
// are multiplied up as they come, so only the ids and one running product cross a cut between two pieces:
//
//   at      = Where(ids < 0, ids + rows, ids)
//   outside = Or(at < begin, at > end - 1)                    for each piece
//   found   = Gather(piece, Where(outside, 0, at - begin))
//   product = product * Where(Unsqueeze(outside), 1, found)
//
// One Where could choose between two pieces, but ONNX Runtime's loses the sign of a -0 in its first choice.
//
// An id that is out of range still fails. The last piece takes all that are too high. The first takes all
// that are too low, and counts from its end so that they cannot wrap around.
#include "rewrite/divide_nodes.h"

#include <onnx/defs/attr_proto_util.h>

#include <numeric>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr int kAxesInputOpset = 13;
constexpr int32_t kFloat16One = 0x3c00;

TensorProto one_of_type(int element) {
  if (is_integer(element)) return integer_tensor(element, {}, {1});

  TensorProto one;
  one.set_data_type(element);
  if (element == TensorProto::FLOAT) one.add_float_data(1);
  if (element == TensorProto::DOUBLE) one.add_double_data(1);
  if (element == TensorProto::FLOAT16) one.add_int32_data(kFloat16One);
  return one;
}

TensorProto integer_list(const std::vector<int64_t>& values) {
  return integer_tensor(TensorProto::INT64, {std::ssize(values)}, values);
}

onnx::AttributeProto cast_to(int element) { return onnx::MakeAttribute("to", int64_t{element}); }

}  // namespace

int type_for_choosing(int element) {
  switch (element) {
    case TensorProto::FLOAT:
    case TensorProto::FLOAT16:
    case TensorProto::DOUBLE:
    case TensorProto::INT32:
    case TensorProto::INT64:
      return element;
    case TensorProto::BFLOAT16:
      return TensorProto::FLOAT;
    case TensorProto::BOOL:
    case TensorProto::INT8:
    case TensorProto::UINT8:
    case TensorProto::INT16:
    case TensorProto::UINT16:
      return TensorProto::INT32;
    default:
      return 0;
  }
}

void PieceWriter::divide(NodeId id, const Division& division, const std::vector<int64_t>& bounds) {
  const Node& node = model_.graph.nodes[id];
  if (division.output_axis)
    concatenate(node, division, bounds);
  else
    look_up(node, division, bounds);

  nodes_.back().set_output(0, node.proto->output(0));
  editor_.replace(id, std::exchange(nodes_, {}));
}

PieceOrigins PieceWriter::commit() {
  skip_casts_back();
  editor_.commit();
  remove_unused(model_, UnusedInputs::kKeep);
  return std::move(origins_);
}

void PieceWriter::concatenate(const Node& product, const Division& division,
                              const std::vector<int64_t>& bounds) {
  const bool is_half = shapes_.types[product.outputs.front()].element == TensorProto::FLOAT16;
  std::vector<std::string> results;
  for (size_t piece = 0; piece + 1 < bounds.size(); ++piece) {
    suffix_ = fmt::format("_piece{}", piece);
    onnx::NodeProto node = piece_of_node(product, division.inputs, bounds[piece], bounds[piece + 1]);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.name() == "N") attribute.set_i(bounds[piece + 1] - bounds[piece]);
    results.push_back(add(std::move(node)));
    if (is_half) results.back() = add(product, "Cast", {results.back()}, {cast_to(TensorProto::FLOAT)});
  }

  suffix_.clear();
  const std::string whole =
      add(product, "Concat", results, {onnx::MakeAttribute("axis", division.output_axis.value_or(0))});
  if (!is_half) return;
  add(product, "Cast", {whole}, {cast_to(TensorProto::FLOAT16)});
  widened_[product.outputs.front()] = whole;
}

/// A runtime would round between a Cast to float16 and one back, as it did not after the whole product.
void PieceWriter::skip_casts_back() {
  for (NodeId id = 0; id < model_.graph.nodes.size(); ++id) {
    const Node& node = model_.graph.nodes[id];
    const TypedNode typed{.model = model_, .shapes = shapes_, .node = node};
    if (!typed.is("Cast") || !typed.has(0) || typed.integer("to", 0) != TensorProto::FLOAT) continue;
    const auto wide = widened_.find(node.inputs.front());
    if (wide == widened_.end()) continue;

    onnx::NodeProto identity = *node.proto;
    identity.set_op_type("Identity");
    identity.clear_attribute();
    identity.set_input(0, wide->second);
    editor_.replace(id, {identity});
  }
}

void PieceWriter::look_up(const Node& lookup, const Division& division, const std::vector<int64_t>& bounds) {
  const TypedNode typed{.model = model_, .shapes = shapes_, .node = lookup};
  const int element = typed.output_type().element;
  const int chosen_as = type_for_choosing(element);
  const auto trailing_axes = static_cast<int64_t>(typed.dims(0).size() - 1 - division.inputs.front().axis);

  suffix_.clear();
  const std::string at = count_from_front(lookup, bounds.back());
  std::string product;
  for (size_t piece = 0; piece + 1 < bounds.size(); ++piece) {
    suffix_ = fmt::format("_piece{}", piece);
    const int64_t begin = bounds[piece];
    const int64_t end = bounds[piece + 1];

    std::vector<std::string> beyond;
    if (begin > 0) beyond.push_back(add(lookup, "Less", {at, integer(begin)}));
    if (end < bounds.back()) beyond.push_back(add(lookup, "Greater", {at, integer(end - 1)}));
    const std::string outside = beyond.size() == 1 ? beyond.front() : add(lookup, "Or", beyond);
    const std::string shifted = add(lookup, "Sub", {at, integer(begin > 0 ? begin : end)});
    const std::string row = add(lookup, "Where", {outside, integer(0), shifted});

    onnx::NodeProto node = piece_of_node(lookup, division.inputs, begin, end);
    node.set_input(1, row);
    std::string found = add(std::move(node));
    if (chosen_as != element) found = add(lookup, "Cast", {found}, {cast_to(chosen_as)});

    const std::string mask = spread(lookup, outside, trailing_axes);
    const std::string factor = add(lookup, "Where", {mask, constant(one_of_type(chosen_as)), found});
    product = piece == 0 ? factor : add(lookup, "Mul", {product, factor});
  }
  if (chosen_as != element) add(lookup, "Cast", {product}, {cast_to(element)});
}

/// A lookup's ids as int64, with no negative ones.
std::string PieceWriter::count_from_front(const Node& lookup, int64_t rows) {
  std::string ids = lookup.proto->input(1);
  if (shapes_.types[lookup.inputs[1]].element != TensorProto::INT64)
    ids = add(lookup, "Cast", {ids}, {cast_to(TensorProto::INT64)});

  const std::string is_negative = add(lookup, "Less", {ids, integer(0)});
  const std::string wrapped = add(lookup, "Add", {ids, integer(rows)});
  return add(lookup, "Where", {is_negative, wrapped, ids});
}

/// A mask over the ids, with an axis for each that follows theirs in the lookup's result.
std::string PieceWriter::spread(const Node& lookup, const std::string& mask, int64_t trailing_axes) {
  if (trailing_axes == 0) return mask;
  const std::optional<Shape>& ids = shapes_.types[lookup.inputs[1]].shape;
  std::vector<int64_t> axes(trailing_axes);
  std::iota(axes.begin(), axes.end(), ids ? std::ssize(*ids) : -trailing_axes);

  if (opset_version(model_.proto->opset_import(), "") < kAxesInputOpset)
    return add(lookup, "Unsqueeze", {mask}, {onnx::MakeAttribute("axes", axes)});
  return add(lookup, "Unsqueeze", {mask, constant(integer_list(axes))});
}

onnx::NodeProto PieceWriter::piece_of_node(const Node& node, const DividedInputs& inputs, int64_t begin,
                                           int64_t end) {
  onnx::NodeProto piece = *node.proto;
  for (const DividedInput& input : inputs) {
    const auto scaled = [&](int64_t position) {
      return ((position * input.times) + input.per - 1) / input.per;
    };
    const AxisRange range{.axis = input.axis, .begin = scaled(begin), .end = scaled(end)};
    piece.set_input(static_cast<int>(input.input), piece_of_value(node.inputs[input.input], range));
  }
  return piece;
}

/// Readers that ask for the same range get the same piece, so tied weights stay tied.
std::string PieceWriter::piece_of_value(ValueId id, const AxisRange& range) {
  std::string& name = pieces_[{id, range}];
  if (!name.empty()) return name;

  if (const TensorProto* whole = stored_tensor(model_, id)) {
    TensorProto piece = slice_tensor(*model_.weights, *whole, range);
    name = editor_.unique_name(model_.graph.name(id) + suffix_);
    piece.set_name(name);
    editor_.set_initializer(std::move(piece));
    origins_[name] = model_.graph.name(id);
    return name;
  }

  const Node& node = model_.graph.nodes[model_.graph.values[id].producer];
  const TypedNode typed{.model = model_, .shapes = shapes_, .node = node};
  onnx::NodeProto piece =
      piece_of_node(node, inputs_along(typed, range.axis).value_or(DividedInputs()), range.begin, range.end);
  if (node.is("Reshape")) {
    std::vector<int64_t> dims = static_dims(shapes_.types[id]);
    dims.front() = range.end - range.begin;
    piece.set_input(1, constant(integer_list(dims)));
  }
  return name = add(std::move(piece));
}

/// Only the last part of a name changes, so the node stays in the module of the one that it replaces.
std::string PieceWriter::add(onnx::NodeProto node) {
  if (!node.name().empty()) *node.mutable_name() += suffix_;
  node.set_output(0, editor_.unique_name(node.output(0) + suffix_));
  return nodes_.emplace_back(std::move(node)).output(0);
}

std::string PieceWriter::add(const Node& replaced, const std::string& op,
                             const std::vector<std::string>& inputs,
                             const std::vector<onnx::AttributeProto>& attributes) {
  onnx::NodeProto node;
  node.set_op_type(op);
  if (!replaced.proto->name().empty()) node.set_name(fmt::format("{}_{}", replaced.proto->name(), op));
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(fmt::format("{}_{}", replaced.proto->output(0), op));
  node.mutable_attribute()->Add(attributes.begin(), attributes.end());
  *node.mutable_metadata_props() = replaced.proto->metadata_props();
  return add(std::move(node));
}

std::string PieceWriter::constant(TensorProto tensor) {
  const auto [known, is_new] = constants_.try_emplace(tensor.SerializeAsString());
  if (is_new) {
    known->second = editor_.unique_name(fmt::format("piece_constant{}", constants_.size()));
    tensor.set_name(known->second);
    editor_.set_initializer(std::move(tensor));
  }
  return known->second;
}

std::string PieceWriter::integer(int64_t value) {
  return constant(integer_tensor(TensorProto::INT64, {}, {value}));
}

}  // namespace onnxsplit
