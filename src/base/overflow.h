#pragma once

#include <absl/numeric/int128.h>

namespace onnxsplit {

// Each stores its result, and says whether it did not fit. No operand may have more than 64 bits.

template <class Integer>
bool store_overflows(absl::int128 exact, Integer& result) {
  result = static_cast<Integer>(exact);
  return exact != result;
}

bool add_overflows(auto a, auto b, auto& sum) { return store_overflows(absl::int128(a) + b, sum); }

bool multiply_overflows(auto a, auto b, auto& product) {
  return store_overflows(absl::int128(a) * b, product);
}

}  // namespace onnxsplit
