#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace onnxsplit {

inline std::wstring to_wide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), wide.data(),
                                  static_cast<int>(wide.size())));
  return wide;
}

inline std::string to_utf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                                  static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

}  // namespace onnxsplit
