#include "model/held_bytes.h"

#include "base/messages.h"

namespace onnxsplit {
namespace {

template <class Values>
std::string packed(const Values& values, int width) {
  std::string bytes;
  for (const auto value : values) bytes.append(reinterpret_cast<const char*>(&value), width);
  return bytes;
}

}  // namespace

std::string held_bytes(const TensorProto& tensor) {
  if (tensor.data_type() == TensorProto::STRING) {
    std::string bytes;
    for (const std::string& text : tensor.string_data()) bytes += fmt::format("{}:{}", text.size(), text);
    return bytes;
  }
  if (!tensor.raw_data().empty()) return tensor.raw_data();

  switch (const TypedField field = typed_field(tensor.data_type()); field.number) {
    case TensorProto::kFloatDataFieldNumber:
      return packed(tensor.float_data(), field.bits / 8);
    case TensorProto::kDoubleDataFieldNumber:
      return packed(tensor.double_data(), field.bits / 8);
    case TensorProto::kInt64DataFieldNumber:
      return packed(tensor.int64_data(), field.bits / 8);
    case TensorProto::kUint64DataFieldNumber:
      return packed(tensor.uint64_data(), field.bits / 8);
    default:
      return packed(tensor.int32_data(), field.bits / 8);
  }
}

}  // namespace onnxsplit
