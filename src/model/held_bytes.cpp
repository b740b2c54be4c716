#include "model/held_bytes.h"

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// The low `bits` of each value, with no gaps between them.
template <class Values>
std::string packed(const Values& values, int bits) {
  std::string bytes;
  if (bits >= 8) {
    for (const auto value : values) bytes.append(reinterpret_cast<const char*>(&value), bits / 8);
    return bytes;
  }

  size_t count = 0;
  for (const auto value : values) {
    for (int bit = 0; bit < bits; ++bit, ++count) {
      if (count % 8 == 0) bytes.push_back('\0');
      if (((static_cast<uint64_t>(value) >> bit) & 1) != 0)
        bytes.back() = static_cast<char>(bytes.back() | (1 << (count % 8)));
    }
  }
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
      return packed(tensor.float_data(), field.bits);
    case TensorProto::kDoubleDataFieldNumber:
      return packed(tensor.double_data(), field.bits);
    case TensorProto::kInt64DataFieldNumber:
      return packed(tensor.int64_data(), field.bits);
    case TensorProto::kUint64DataFieldNumber:
      return packed(tensor.uint64_data(), field.bits);
    default:
      return packed(tensor.int32_data(), field.bits);
  }
}

}  // namespace onnxsplit
