#include "base/text.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <utf8_validity.h>

namespace onnxsplit {
namespace {

constexpr std::string_view kEscape = "\xEF\xBF\xBD";  // U+FFFD

}  // namespace

bool is_utf8(std::string_view bytes) { return utf8_range::IsStructurallyValid(bytes); }

std::string as_ascii(std::string_view bytes) { return absl::CHexEscape(bytes); }

std::string to_json_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    // A real U+FFFD is escaped too, byte by byte, so that it is never taken for an escape.
    const std::string_view valid = bytes.substr(0, utf8_range::SpanStructurallyValid(bytes));
    const std::string_view plain = valid.substr(0, valid.find(kEscape));
    text += plain;
    bytes.remove_prefix(plain.size());
    if (bytes.empty()) break;

    text += fmt::format("{}{:02x}", kEscape, static_cast<unsigned char>(bytes.front()));
    bytes.remove_prefix(1);
  }
  return text;
}

std::string from_json_text(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    std::string byte;
    if (text.starts_with(kEscape) && absl::HexStringToBytes(text.substr(kEscape.size(), 2), &byte) &&
        !byte.empty()) {
      bytes += byte;
      text.remove_prefix(kEscape.size() + 2);
    } else {
      bytes += text.front();
      text.remove_prefix(1);
    }
  }
  return bytes;
}

}  // namespace onnxsplit
