#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace onnxsplit {

using onnx::TensorProto;

/// Element types of IR version 14, which the linked ONNX's enum lacks.
inline constexpr int kFloat6E2M3 = 27;
inline constexpr int kFloat6E3M2 = 28;

/// Bits in one element: 0 for strings, and for a type that we do not know.
int element_bits(int element_type);
bool is_integer(int element_type);
bool is_real(int element_type);
/// "float", "int64"...
std::string element_name(int element_type);

/// The size of a tensor's values. Throws a ModelError for dims that are negative or overflow.
uint64_t tensor_bytes(const TensorProto& tensor);

/// How the typed field for an element type, such as int32_data, maps onto raw bytes.
struct TypedField {
  int number;  ///< of the field in TensorProto
  int bits;    ///< of raw data for each entry
};
TypedField typed_field(int element_type);

/// The values of a tensor that the proto itself holds, if it has such a type.
std::optional<std::vector<int64_t>> read_integers(const TensorProto& tensor);
std::optional<std::vector<double>> read_floats(const TensorProto& tensor);

TensorProto integer_tensor(int element_type, const std::vector<int64_t>& dims,
                           const std::vector<int64_t>& values);

/// The bytes that the file spends on parameters which a node keeps in lists or strings instead of tensors, as
/// trees and vocabularies are kept. Subgraphs count too. Settings, such as `pads`, do not.
uint64_t listed_bytes(const onnx::NodeProto& node);
uint64_t listed_bytes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes);

/// Calls `visit` for each tensor in a message, at any depth.
template <class Message, class Visit>
void for_each_tensor(const Message& message, const Visit& visit) {
  const auto each = [&](const auto& children) {
    for (const auto& child : children) for_each_tensor(child, visit);
  };
  if constexpr (std::is_same_v<Message, TensorProto>) {
    visit(message);
  } else if constexpr (std::is_same_v<Message, onnx::SparseTensorProto>) {
    if (message.has_values()) visit(message.values());
    if (message.has_indices()) visit(message.indices());
  } else if constexpr (std::is_same_v<Message, onnx::AttributeProto>) {
    if (message.has_t()) visit(message.t());
    if (message.has_g()) for_each_tensor(message.g(), visit);
    if (message.has_sparse_tensor()) for_each_tensor(message.sparse_tensor(), visit);
    each(message.tensors());
    each(message.graphs());
    each(message.sparse_tensors());
  } else if constexpr (std::is_same_v<Message, onnx::NodeProto>) {
    each(message.attribute());
  } else if constexpr (std::is_same_v<Message, onnx::GraphProto>) {
    each(message.node());
    each(message.initializer());
    each(message.sparse_initializer());
  } else if constexpr (std::is_same_v<Message, onnx::FunctionProto>) {
    each(message.node());
    each(message.attribute_proto());
  } else {
    for_each_tensor(message.graph(), visit);
    each(message.functions());
    for (const auto& training : message.training_info()) {
      for_each_tensor(training.initialization(), visit);
      for_each_tensor(training.algorithm(), visit);
    }
  }
}

}  // namespace onnxsplit
