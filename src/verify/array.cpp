#include "verify/array.h"

#include <onnxruntime_float16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/messages.h"

namespace onnxsplit {
namespace {

struct Half : onnxruntime_float16::Float16Impl<Half> {
  Half() = default;
  explicit Half(double number) { val = ToUint16Impl(static_cast<float>(number)); }
  explicit operator double() const { return ToFloatImpl(); }
};

struct BFloat16 : onnxruntime_float16::BFloat16Impl<BFloat16> {
  BFloat16() = default;
  explicit BFloat16(double number) { val = ToUint16Impl(static_cast<float>(number)); }
  explicit operator double() const { return ToFloatImpl(); }
};

/// Calls `visit` with a zero of the C++ type for an element type, if there is one.
void with_type(int element, const auto& visit) {
  switch (element) {
      // clang-format off
    case TensorProto::FLOAT: return visit(float{});
    case TensorProto::DOUBLE: return visit(double{});
    case TensorProto::FLOAT16: return visit(Half{});
    case TensorProto::BFLOAT16: return visit(BFloat16{});
    case TensorProto::INT8: return visit(int8_t{});
    case TensorProto::INT16: return visit(int16_t{});
    case TensorProto::INT32: return visit(int32_t{});
    case TensorProto::INT64: return visit(int64_t{});
    case TensorProto::BOOL:
    case TensorProto::UINT8: return visit(uint8_t{});
    case TensorProto::UINT16: return visit(uint16_t{});
    case TensorProto::UINT32: return visit(uint32_t{});
    case TensorProto::UINT64: return visit(uint64_t{});
    default: return;
      // clang-format on
  }
}

}  // namespace

size_t Array::count() const {
  return std::accumulate(dims.begin(), dims.end(), size_t{1}, std::multiplies());
}

double Array::at(size_t index) const {
  double number = std::numeric_limits<double>::quiet_NaN();
  with_type(element, [&](auto value) {
    std::memcpy(static_cast<void*>(&value), bytes.data() + (index * sizeof(value)), sizeof(value));
    number = static_cast<double>(value);
  });
  return number;
}

void Array::push_back(double number) {
  with_type(element, [&](auto zero) {
    const auto value = static_cast<decltype(zero)>(number);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
  });
}

Array with_element(Array array, int element) {
  const auto is_float = [](int type) { return is_real(type) && element_bits(type) >= 16; };
  if (array.element == element || !is_float(array.element) || !is_float(element)) return array;

  constexpr double kLargestHalf = 65504;
  const double largest = element == TensorProto::FLOAT16 ? kLargestHalf : std::numeric_limits<float>::max();
  Array converted{.element = element, .dims = array.dims};
  const size_t count = array.count();
  for (size_t i = 0; i < count; ++i) {
    const double number = array.at(i);
    converted.push_back(std::isfinite(number) ? std::clamp(number, -largest, largest) : number);
  }
  return converted;
}

std::string Array::describe() const {
  return fmt::format("{}[{}]", element_name(element), fmt::join(dims, ", "));
}

}  // namespace onnxsplit
