#include "model/tensors.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/messages.h"
#include "base/overflow.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

static_assert(std::endian::native == std::endian::little, "raw tensor data is copied as it is");

template <class Stored, class Result>
std::vector<Result> read_as(const TensorProto& tensor, const auto& typed_values) {
  if (tensor.raw_data().empty()) return {typed_values.begin(), typed_values.end()};
  std::vector<Stored> stored(tensor.raw_data().size() / sizeof(Stored));
  std::memcpy(stored.data(), tensor.raw_data().data(), stored.size() * sizeof(Stored));
  return {stored.begin(), stored.end()};
}

/// A classical model is all lists, however short. Elsewhere, only its size tells a table from a setting.
uint64_t parameter_bytes(const onnx::AttributeProto& attribute, bool is_classical) {
  const bool is_list = attribute.ints_size() + attribute.floats_size() + attribute.strings_size() > 0;
  if (!is_list && !attribute.has_s()) return 0;
  const uint64_t bytes = attribute.ByteSizeLong();
  return (is_list && is_classical) || bytes >= kMinPayloadBytes ? bytes : 0;
}

}  // namespace

int element_bits(int element_type) {
  switch (element_type) {
    case TensorProto::UINT2:
    case TensorProto::INT2:
      return 2;
    case TensorProto::UINT4:
    case TensorProto::INT4:
    case TensorProto::FLOAT4E2M1:
      return 4;
    case kFloat6E2M3:
    case kFloat6E3M2:
      return 6;
    case TensorProto::BOOL:
    case TensorProto::UINT8:
    case TensorProto::INT8:
    case TensorProto::FLOAT8E4M3FN:
    case TensorProto::FLOAT8E4M3FNUZ:
    case TensorProto::FLOAT8E5M2:
    case TensorProto::FLOAT8E5M2FNUZ:
    case TensorProto::FLOAT8E8M0:
      return 8;
    case TensorProto::UINT16:
    case TensorProto::INT16:
    case TensorProto::FLOAT16:
    case TensorProto::BFLOAT16:
      return 16;
    case TensorProto::UINT32:
    case TensorProto::INT32:
    case TensorProto::FLOAT:
      return 32;
    case TensorProto::UINT64:
    case TensorProto::INT64:
    case TensorProto::DOUBLE:
    case TensorProto::COMPLEX64:
      return 64;
    case TensorProto::COMPLEX128:
      return 128;
    default:
      return 0;
  }
}

bool is_real(int element_type) {
  return element_type == TensorProto::FLOAT || element_type == TensorProto::DOUBLE ||
         element_type == TensorProto::FLOAT16 || element_type == TensorProto::BFLOAT16;
}

bool is_integer(int element_type) {
  return (element_type >= TensorProto::UINT8 && element_type <= TensorProto::INT64) ||
         element_type == TensorProto::UINT32 || element_type == TensorProto::UINT64;
}

std::string element_name(int element_type) {
  if (element_type == kFloat6E2M3) return "float6e2m3";
  if (element_type == kFloat6E3M2) return "float6e3m2";
  if (!TensorProto::DataType_IsValid(element_type)) return fmt::format("type{}", element_type);
  return absl::AsciiStrToLower(TensorProto::DataType_Name(element_type));
}

uint64_t tensor_bytes(const TensorProto& tensor) {
  constexpr uint64_t kMaxBits = uint64_t{1} << 56;  // so that sums of sizes cannot overflow
  uint64_t bits = element_bits(tensor.data_type());
  for (const int64_t dim : tensor.dims()) {
    if (dim < 0 || multiply_overflows(bits, dim, bits) || bits > kMaxBits)
      fail<ModelError>("tensor '{}' has the dims [{}], which {}; export the model again", tensor.name(),
                       fmt::join(tensor.dims(), ", "), dim < 0 ? "are negative" : "overflow");
  }
  uint64_t bytes = (bits + 7) / 8;
  for (const std::string& text : tensor.string_data()) bytes += text.size();
  return bytes;
}

TypedField typed_field(int element_type) {
  switch (element_type) {
    case TensorProto::FLOAT:
    case TensorProto::COMPLEX64:
      return {.number = TensorProto::kFloatDataFieldNumber, .bits = 32};
    case TensorProto::DOUBLE:
    case TensorProto::COMPLEX128:
      return {.number = TensorProto::kDoubleDataFieldNumber, .bits = 64};
    case TensorProto::INT64:
      return {.number = TensorProto::kInt64DataFieldNumber, .bits = 64};
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return {.number = TensorProto::kUint64DataFieldNumber, .bits = element_bits(element_type)};
    case kFloat6E2M3:
    case kFloat6E3M2:  // an entry holds one of these, but a whole byte of any smaller type
      return {.number = TensorProto::kInt32DataFieldNumber, .bits = 6};
    default:
      return {.number = TensorProto::kInt32DataFieldNumber, .bits = std::max(element_bits(element_type), 8)};
  }
}

std::optional<std::vector<int64_t>> read_integers(const TensorProto& tensor) {
  if (tensor.data_location() == TensorProto::EXTERNAL) return std::nullopt;
  switch (tensor.data_type()) {
    case TensorProto::INT64:
      return read_as<int64_t, int64_t>(tensor, tensor.int64_data());
    case TensorProto::INT32:
      return read_as<int32_t, int64_t>(tensor, tensor.int32_data());
    case TensorProto::INT16:
      return read_as<int16_t, int64_t>(tensor, tensor.int32_data());
    case TensorProto::INT8:
      return read_as<int8_t, int64_t>(tensor, tensor.int32_data());
    case TensorProto::UINT8:
    case TensorProto::BOOL:
      return read_as<uint8_t, int64_t>(tensor, tensor.int32_data());
    default:
      return std::nullopt;
  }
}

std::optional<std::vector<double>> read_floats(const TensorProto& tensor) {
  if (tensor.data_location() == TensorProto::EXTERNAL) return std::nullopt;
  if (tensor.data_type() == TensorProto::FLOAT) return read_as<float, double>(tensor, tensor.float_data());
  if (tensor.data_type() == TensorProto::DOUBLE) return read_as<double, double>(tensor, tensor.double_data());
  return std::nullopt;
}

uint64_t listed_bytes(const onnx::NodeProto& node) {
  uint64_t bytes = 0;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    bytes += parameter_bytes(attribute, node.domain() == "ai.onnx.ml");
    if (attribute.has_g()) bytes += listed_bytes(attribute.g().node());
    for (const onnx::GraphProto& graph : attribute.graphs()) bytes += listed_bytes(graph.node());
  }
  return bytes;
}

uint64_t listed_bytes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes) {
  uint64_t bytes = 0;
  for (const onnx::NodeProto& node : nodes) bytes += listed_bytes(node);
  return bytes;
}

TensorProto integer_tensor(int element_type, const std::vector<int64_t>& dims,
                           const std::vector<int64_t>& values) {
  TensorProto tensor;
  tensor.set_data_type(element_type);
  tensor.mutable_dims()->Assign(dims.begin(), dims.end());
  for (const int64_t value : values)
    tensor.mutable_raw_data()->append(reinterpret_cast<const char*>(&value), element_bits(element_type) / 8);
  return tensor;
}

}  // namespace onnxsplit
