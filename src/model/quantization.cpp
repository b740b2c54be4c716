// (q - zero) * scale / scale is rounded twice. That moves it by less than a half, if the scale's type has two
// bits more than q, and nothing in between overflows or falls below the normal numbers.
#include "model/quantization.h"

#include <cstring>
#include <string>

#include "model/held_bytes.h"

namespace onnxsplit {

bool survives_requantizing(const TensorProto& scale, int quantized_element) {
  const bool is_half = scale.data_type() == TensorProto::FLOAT16;
  if (!is_half && scale.data_type() != TensorProto::FLOAT) return false;
  const int fraction_bits = is_half ? 10 : 23;
  const int exponent_bits = is_half ? 5 : 8;

  const bool is_nibble = quantized_element == TensorProto::INT4 || quantized_element == TensorProto::UINT4;
  const int quantized_bits = element_bits(quantized_element);
  if ((!is_nibble && !is_integer(quantized_element)) || quantized_bits + 2 > fraction_bits) return false;

  const std::string bytes = held_bytes(scale);
  if (std::ssize(bytes) * 8 != element_bits(scale.data_type())) return false;
  uint32_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());

  const int infinite = (1 << exponent_bits) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & infinite;
  return exponent > 0 && exponent + quantized_bits < infinite;
}

}  // namespace onnxsplit
