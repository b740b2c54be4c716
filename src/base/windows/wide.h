#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace onnxsplit {

inline std::wstring to_wide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

inline std::string to_utf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  const auto size = static_cast<int>(wide.size());
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(), 3 * size, nullptr, nullptr));
  return text;
}

}  // namespace onnxsplit
