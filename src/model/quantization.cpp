// (q - zero) * scale / scale is rounded twice. That moves it by less than a half, if a float has more bits
// than q, and nothing in between overflows or falls below the normal numbers.
#include "model/quantization.h"

#include <cmath>
#include <cstring>
#include <string>

#include "model/held_bytes.h"

namespace onnxsplit {

bool survives_requantizing(const TensorProto& scale, int quantized_element) {
  constexpr int kMostBits = 16;
  const bool is_nibble = quantized_element == TensorProto::INT4 || quantized_element == TensorProto::UINT4;
  const int bits = element_bits(quantized_element);
  if ((!is_nibble && !is_integer(quantized_element)) || bits > kMostBits) return false;

  float number = 0;
  const std::string bytes = held_bytes(scale);
  if (scale.data_type() != TensorProto::FLOAT || bytes.size() != sizeof number) return false;
  std::memcpy(&number, bytes.data(), sizeof number);
  return std::isnormal(number) && std::isfinite(std::ldexp(number, bits));
}

}  // namespace onnxsplit
