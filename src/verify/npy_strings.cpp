#include "verify/npy_strings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr int kBitsInTrailByte = 6;
constexpr unsigned kTrailBits = 0x3f;

/// Nothing for a number that is no code point.
std::optional<std::string> letter_as_utf8(char32_t letter) {
  constexpr std::array<char32_t, 4> kEnds = {0x80, 0x800, 0x10000, 0x110000};  // by the count of trail bytes
  constexpr std::array<unsigned, 4> kLeadMarks = {0x00, 0xc0, 0xe0, 0xf0};
  const size_t trail = std::ranges::upper_bound(kEnds, letter) - kEnds.begin();
  const bool is_surrogate = letter >= 0xd800 && letter < 0xe000;
  if (trail == kEnds.size() || is_surrogate) return std::nullopt;

  std::string bytes(1, static_cast<char>(kLeadMarks[trail] | (letter >> (kBitsInTrailByte * trail))));
  for (size_t left = trail; left-- > 0;)
    bytes += static_cast<char>(0x80 | ((letter >> (kBitsInTrailByte * left)) & kTrailBits));
  return bytes;
}

std::string utf32_to_utf8(std::string_view words) {
  std::string text;
  for (size_t at = 0; at < words.size(); at += sizeof(char32_t)) {
    char32_t letter = 0;
    std::memcpy(&letter, &words[at], sizeof(letter));
    const std::optional<std::string> bytes = letter_as_utf8(letter);
    if (!bytes) fail<FileError>("it holds text that is not Unicode; save such text as bytes");
    text += *bytes;
  }
  return text;
}

/// Nothing for bytes that are not UTF-8.
std::optional<std::string> utf8_to_utf32(std::string_view text) {
  std::string words;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const int ones = std::countl_one(lead);
    const std::string_view bytes = text.substr(0, std::max(ones, 1));
    char32_t letter = lead & (0x7f >> ones);
    for (const char byte : bytes.substr(1)) letter = (letter << kBitsInTrailByte) | (byte & kTrailBits);
    if (letter_as_utf8(letter) != bytes) return std::nullopt;

    words.append(reinterpret_cast<const char*>(&letter), sizeof(letter));
    text.remove_prefix(bytes.size());
  }
  return words;
}

PackedStrings padded(const std::vector<std::string>& items, bool is_unicode) {
  PackedStrings packed{.is_unicode = is_unicode, .width = is_unicode ? sizeof(char32_t) : 1};
  for (const std::string& item : items) packed.width = std::max(packed.width, item.size());
  for (const std::string& item : items) packed.data.append(item).append(packed.width - item.size(), '\0');
  return packed;
}

}  // namespace

std::string PackedStrings::descr() const {
  return is_unicode ? fmt::format("U{}", width / sizeof(char32_t)) : fmt::format("S{}", width);
}

std::vector<std::string> unpack_strings(const PackedStrings& packed) {
  std::vector<std::string> strings;
  for (size_t at = 0; at < packed.data.size(); at += packed.width) {
    const std::string_view item = std::string_view(packed.data).substr(at, packed.width);
    std::string text = packed.is_unicode ? utf32_to_utf8(item) : std::string(item);
    text.erase(text.find_last_not_of('\0') + 1);
    strings.push_back(std::move(text));
  }
  return strings;
}

PackedStrings pack_strings(const std::vector<std::string>& strings) {
  std::vector<std::string> unicode;
  for (const std::string& text : strings) {
    std::optional<std::string> words = utf8_to_utf32(text);
    if (!words) return padded(strings, false);
    unicode.push_back(std::move(*words));
  }
  return padded(unicode, true);
}

}  // namespace onnxsplit
