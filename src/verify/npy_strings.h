#pragma once

#include <string>
#include <vector>

namespace onnxsplit {

/// Strings as NumPy holds them: each padded with zeros to one width. ONNX holds them as UTF-8.
struct PackedStrings {
  bool is_unicode = false;  ///< UTF-32, or else plain bytes
  size_t width = 0;         ///< in bytes
  std::string data;

  /// "U5" or "S5"
  [[nodiscard]] std::string descr() const;
};

/// Throws a FileError for a number that is no code point.
std::vector<std::string> unpack_strings(const PackedStrings& packed);

/// As Unicode, unless one of them is not UTF-8.
PackedStrings pack_strings(const std::vector<std::string>& strings);

}  // namespace onnxsplit
