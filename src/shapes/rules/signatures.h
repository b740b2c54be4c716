#pragma once

#include <string_view>

namespace onnxsplit {

/// What an op may have, besides all that the linked ONNX's definition of it allows.
struct Signature {
  std::string_view ops;  ///< separated by spaces
  int inputs = 0;
  int outputs = 0;
  std::string_view attributes;  ///< separated by spaces
};

/// Null if we know no more of the op than the linked ONNX does.
const Signature* find_signature(std::string_view domain, std::string_view op);

}  // namespace onnxsplit
