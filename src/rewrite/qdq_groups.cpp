// A runtime runs an op in integers if it lies between a DequantizeLinear (DQ) and a QuantizeLinear (Q), with
// at most a bias and an activation before the Q. So each piece gets those nodes too:
//
//   Q(Relu(Conv(DQ(x), DQ(w))))   ->   Q(Concat(DQ(Q(Relu(Conv(DQ(x), DQ(w0))))), ...))
//
// The last Q finds the integers that the pieces' own have made, as long as floats can tell those apart.
#include "rewrite/qdq_groups.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "model/quantization.h"
#include "rewrite/tensor_slices.h"

namespace onnxsplit {
namespace {

/// A bias and an activation.
constexpr size_t kMaxFollowers = 2;

bool restores_its_integers(const TypedNode& quantizer) {
  if (!quantizer.is("QuantizeLinear") || !quantizer.has(1)) return false;
  if (quantizer.node.integer("block_size", 0) != 0 || quantizer.node.integer("precision", 0) != 0)
    return false;

  if (quantizer.has(2) && stored_tensor(quantizer.model, quantizer.node.inputs[2]) == nullptr) return false;
  // ONNX Runtime fuses a join with no zero point into a node of uint8.
  if (!quantizer.has(2) && quantizer.output_type().element != TensorProto::UINT8) return false;

  const TensorProto* scale = stored_tensor(quantizer.model, quantizer.node.inputs[1]);
  return scale != nullptr && scale->data_type() == quantizer.type(0).element &&
         survives_requantizing(*scale, quantizer.output_type().element);
}

bool quantize_alike(const onnx::NodeProto& a, const onnx::NodeProto& b) {
  using google::protobuf::util::MessageDifferencer;
  return a.op_type() == b.op_type() && a.domain() == b.domain() && std::ranges::equal(a.input(), b.input()) &&
         std::ranges::equal(a.attribute(), b.attribute(), MessageDifferencer::Equals);
}

/// How a node that reads `value` is computed for a piece of it, if it is a bias or an activation.
std::optional<Follower> follower_for(NodeId id, const TypedNode& node, ValueId value,
                                     const Division& division) {
  const size_t chained = std::ranges::find(node.node.inputs, value) - node.node.inputs.begin();
  if ((node.is("Relu") || node.is("Clip")) && chained == 0) return Follower{.id = id};
  if (!node.is("Add") || !node.has(1) || chained > 1) return std::nullopt;

  const std::optional<Shape>& product = node.type(chained).shape;
  const std::optional<Shape>& bias = node.type(1 - chained).shape;
  if (!product || !bias || bias->size() > product->size()) return std::nullopt;

  const int64_t axis = division.output_axis.value_or(0);
  const size_t from_end = axis < 0 ? -1 - axis : product->size() - 1 - axis;
  Division of_bias{.spacing = division.spacing};
  if (!add_broadcast(node, 1 - chained, from_end, of_bias) || of_bias.inputs.empty()) return std::nullopt;
  return Follower{.id = id, .chained_input = chained, .inputs = std::move(of_bias.inputs)};
}

}  // namespace

QdqGroups::QdqGroups(const Model& model, const Inference& shapes)
    : model_(model), shapes_(shapes), readers_(model.graph.values.size()) {
  for (NodeId id = 0; id < model.graph.nodes.size(); ++id)
    for (const ValueId read : model.graph.nodes[id].reads)
      if (model.graph.values[read].output == nullptr) readers_[read].push_back(id);
}

std::optional<Division> QdqGroups::complete(const TypedNode& node, Division division) const {
  if (!reads_quantized(node, division)) return std::nullopt;

  for (ValueId value = node.node.outputs.front();;) {
    division.quantizer = quantizer_of(value);
    if (division.quantizer != kNone) return division;
    const bool may_follow = division.output_axis && division.followers.size() < kMaxFollowers;
    if (!may_follow || readers_[value].size() != 1) return std::nullopt;

    const NodeId next = readers_[value].front();
    std::optional<Follower> follower = follower_for(next, typed(next), value, division);
    if (!follower) return std::nullopt;
    division.followers.push_back(std::move(*follower));
    value = model_.graph.nodes[next].outputs.front();
  }
}

/// For a lookup its table counts, and for a product the operand that is no weight.
bool QdqGroups::reads_quantized(const TypedNode& node, const Division& division) const {
  const bool is_weight_first = division.output_axis && division.inputs.front().input == 0;
  const size_t input = is_weight_first ? 1 : 0;
  const NodeId producer = node.has(input) ? model_.graph.values[node.node.inputs[input]].producer : kNone;
  return producer != kNone && typed(producer).is("DequantizeLinear");
}

/// The first reader of a value, if all of them quantize it, and in one way.
NodeId QdqGroups::quantizer_of(ValueId value) const {
  const Ids& readers = readers_[value];
  if (readers.empty() || !restores_its_integers(typed(readers.front()))) return kNone;

  const onnx::NodeProto& first = *model_.graph.nodes[readers.front()].proto;
  const auto is_alike = [&](NodeId id) { return quantize_alike(first, *model_.graph.nodes[id].proto); };
  return std::ranges::all_of(readers, is_alike) ? readers.front() : kNone;
}

}  // namespace onnxsplit
