// The pieces of a product are concatenated:
//
//   y = MatMul(x, Transpose(w))   ->   y = Concat(MatMul(x, Transpose(w0)), MatMul(x, Transpose(w1)))
//
// On a CPU, ONNX Runtime keeps the result of a float16 product in float32 for the next node. So those pieces
// are concatenated as float32, which rounds no earlier than the whole did.
//
// In a QDQ group each piece is quantized before the Concat; see qdq_groups.cpp. An NPU joins integers only
// inside such a group, so the results of a QLinearConv or a QLinearMatMul are joined in one too.
#include "rewrite/divide_products.h"

#include <onnx/defs/attr_proto_util.h>

#include "model/quantization.h"

namespace onnxsplit {
namespace {

/// The scale and the zero point of an op's quantized result, if that can be dequantized with no loss.
PieceWriter::Names quantization_of_result(const TypedNode& product) {
  constexpr size_t kScale = 6;
  constexpr size_t kZeroPoint = 7;
  if ((!product.is("QLinearConv") && !product.is("QLinearMatMul")) || !product.has(kScale) ||
      !product.has(kZeroPoint))
    return {};

  const TensorProto* scale = stored_tensor(product.model, product.node.inputs[kScale]);
  const TensorProto* zero_point = stored_tensor(product.model, product.node.inputs[kZeroPoint]);
  if (scale == nullptr || zero_point == nullptr || !survives_requantizing(*scale, zero_point->data_type()))
    return {};
  return {product.node.proto->input(kScale), product.node.proto->input(kZeroPoint)};
}

std::string add_product(PieceWriter& writer, NodeId id, const Division& division, int64_t begin,
                        int64_t end) {
  onnx::NodeProto product = writer.piece_of_node(writer.typed(id).node, division.inputs, begin, end);
  for (onnx::AttributeProto& attribute : *product.mutable_attribute())
    if (attribute.name() == "N") attribute.set_i(end - begin);
  std::string result = writer.add(std::move(product));

  for (const Follower& follower : division.followers) {
    onnx::NodeProto node = writer.piece_of_node(writer.typed(follower.id).node, follower.inputs, begin, end);
    node.set_input(static_cast<int>(follower.chained_input), result);
    result = writer.add(std::move(node));
  }
  return result;
}

}  // namespace

void divide_product(PieceWriter& writer, NodeId id, const Division& division,
                    const std::vector<int64_t>& bounds) {
  const TypedNode product = writer.typed(id);
  const bool is_quantized = division.quantizer != kNone;
  const bool is_widened = !is_quantized && product.output_type().element == TensorProto::FLOAT16;
  const PieceWriter::Names quantization = quantization_of_result(product);
  const auto convert = [&](std::string_view role, const std::string& op, const std::string& value) {
    return writer.add(role, op, {value, quantization.front(), quantization.back()});
  };

  writer.start_replacing(id);
  std::vector<std::string> results;
  for (size_t piece = 0; piece + 1 < bounds.size(); ++piece) {
    writer.start_piece(piece);
    std::string result = add_product(writer, id, division, bounds[piece], bounds[piece + 1]);
    if (is_quantized) result = writer.add_requantized(result, division.quantizer);
    if (!quantization.empty()) result = convert("dequantized", "DequantizeLinear", result);
    if (is_widened) result = writer.add_cast("Cast", result, TensorProto::FLOAT);
    results.push_back(std::move(result));
  }

  writer.start_shared_part();
  const std::string whole = writer.add("Concat", "Concat", results,
                                       {onnx::MakeAttribute("axis", division.output_axis.value_or(0))});
  if (!quantization.empty()) convert("quantized", "QuantizeLinear", whole);
  if (is_widened) {
    writer.add_cast("Cast", whole, TensorProto::FLOAT16);
    writer.note_widened(product.node.outputs.front(), whole);
  }

  std::vector<NodeId> followers;
  followers.reserve(division.followers.size());
  for (const Follower& follower : division.followers) followers.push_back(follower.id);
  writer.finish_replacing(followers);
}

}  // namespace onnxsplit
