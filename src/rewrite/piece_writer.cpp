#include "rewrite/piece_writer.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// A piece may read a constant that the file defines only after the node that it stands for.
void store_in_running_order(Model& model) {
  absl::flat_hash_map<const onnx::NodeProto*, NodeId> places;
  for (NodeId id = 0; id < model.graph.nodes.size(); ++id) places[model.graph.nodes[id].proto] = id;
  auto& nodes = *model.proto->mutable_graph()->mutable_node();
  std::stable_sort(nodes.pointer_begin(), nodes.pointer_end(),
                   [&](const auto* a, const auto* b) { return places.at(a) < places.at(b); });
}

}  // namespace

void PieceWriter::start_replacing(NodeId id) {
  replaced_ = id;
  start_shared_part();
}

void PieceWriter::finish_replacing(const std::vector<NodeId>& followers) {
  const NodeId last = followers.empty() ? replaced_ : followers.back();
  const std::string& output = model_.graph.nodes[last].proto->output(0);
  result_.groups.erase(nodes_.back().output(0));
  result_.groups[output] = group_;
  nodes_.back().set_output(0, output);

  editor_.replace(replaced_, std::exchange(nodes_, {}));
  for (const NodeId id : followers) editor_.replace(id, {});
}

void PieceWriter::start_piece(size_t index) {
  suffix_ = fmt::format("_piece{}", index);
  ++group_;
}

void PieceWriter::start_shared_part() {
  suffix_.clear();
  ++group_;
}

/// Only the last part of a name changes, so the node stays in the module of the one that it replaces.
std::string PieceWriter::add(onnx::NodeProto node) {
  if (!node.name().empty()) *node.mutable_name() += suffix_;
  node.set_output(0, editor_.unique_name(node.output(0) + suffix_));
  result_.groups[node.output(0)] = group_;
  return nodes_.emplace_back(std::move(node)).output(0);
}

std::string PieceWriter::add(std::string_view role, const std::string& op, const Names& inputs,
                             const Attributes& attributes, const std::string& domain) {
  const onnx::NodeProto& replaced = *model_.graph.nodes[replaced_].proto;
  onnx::NodeProto node;
  node.set_op_type(op);
  if (!domain.empty()) node.set_domain(domain);
  if (!replaced.name().empty()) node.set_name(fmt::format("{}_{}", replaced.name(), role));
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(fmt::format("{}_{}", replaced.output(0), role));
  node.mutable_attribute()->Add(attributes.begin(), attributes.end());
  *node.mutable_metadata_props() = replaced.metadata_props();
  return add(std::move(node));
}

std::string PieceWriter::add_cast(std::string_view role, const std::string& value, int element) {
  return add(role, "Cast", {value}, {onnx::MakeAttribute("to", int64_t{element})});
}

std::string PieceWriter::add_requantized(const std::string& value, NodeId quantizer) {
  const onnx::NodeProto& like = *model_.graph.nodes[quantizer].proto;
  const Attributes attributes(like.attribute().begin(), like.attribute().end());
  Names inputs(like.input().begin(), like.input().end());
  inputs.front() = value;
  inputs.front() = add("quantized", "QuantizeLinear", inputs, attributes, like.domain());
  return add("dequantized", "DequantizeLinear", inputs, {}, like.domain());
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
    result_.origins[name] = model_.graph.name(id);
    return name;
  }

  const TypedNode conversion = typed(model_.graph.values[id].producer);
  onnx::NodeProto piece =
      piece_of_node(conversion.node, inputs_along(conversion, range.axis).value_or(DividedInputs()),
                    range.begin, range.end);
  if (conversion.node.is("Reshape")) {
    std::vector<int64_t> dims = static_dims(shapes_.types[id]);
    dims.front() = range.end - range.begin;
    piece.set_input(1, integer_list(dims));
  }
  return name = add(std::move(piece));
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

std::string PieceWriter::integer_list(const std::vector<int64_t>& values) {
  return constant(integer_tensor(TensorProto::INT64, {std::ssize(values)}, values));
}

/// A runtime would round between a Cast to float16 and one back, as it did not after the whole product.
void PieceWriter::skip_casts_back() {
  for (NodeId id = 0; id < model_.graph.nodes.size(); ++id) {
    const TypedNode cast = typed(id);
    if (!cast.is("Cast") || !cast.has(0) || cast.node.integer("to", 0) != TensorProto::FLOAT) continue;
    const auto wide = widened_.find(cast.node.inputs.front());
    if (wide == widened_.end()) continue;

    onnx::NodeProto identity = *cast.node.proto;
    identity.set_op_type("Identity");
    identity.clear_attribute();
    identity.set_input(0, wide->second);
    editor_.replace(id, {identity});
  }
}

DividedModel PieceWriter::commit() {
  skip_casts_back();
  editor_.commit();
  store_in_running_order(model_);
  remove_unused(model_, UnusedInputs::kKeep);
  return std::move(result_);
}

}  // namespace onnxsplit
