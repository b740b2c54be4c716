// A .npy file is a magic string, a version, the length of a header, the header (a Python dict), and the data.
#include "verify/npy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/messages.h"
#include "base/overflow.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxAxes = 64;

struct Code {
  std::string_view text;
  int element;
};

constexpr auto kCodes = std::to_array<Code>({{"f2", TensorProto::FLOAT16},
                                             {"f4", TensorProto::FLOAT},
                                             {"f8", TensorProto::DOUBLE},
                                             {"i1", TensorProto::INT8},
                                             {"i2", TensorProto::INT16},
                                             {"i4", TensorProto::INT32},
                                             {"i8", TensorProto::INT64},
                                             {"u1", TensorProto::UINT8},
                                             {"u2", TensorProto::UINT16},
                                             {"u4", TensorProto::UINT32},
                                             {"u8", TensorProto::UINT64},
                                             {"c8", TensorProto::COMPLEX64},
                                             {"c16", TensorProto::COMPLEX128},
                                             {"b1", TensorProto::BOOL},
                                             {"V2", TensorProto::BFLOAT16}});  // as ml_dtypes saves it

[[noreturn]] void fail_damaged() {
  fail<FileError>("it is damaged or no NumPy array; save it again with numpy.savez");
}

std::string_view take(std::string_view& bytes, size_t count) {
  if (bytes.size() < count) fail_damaged();
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

/// The header's text from the value of a key onwards.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_damaged();
  return absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

std::vector<int64_t> parse_shape(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "(")) fail_damaged();
  std::vector<int64_t> dims;
  for (const std::string_view part :
       absl::StrSplit(text.substr(0, text.find(')')), ',', absl::SkipWhitespace()))
    if (!absl::SimpleAtoi(part, &dims.emplace_back()) || dims.back() < 0 || dims.size() > kMaxAxes)
      fail_damaged();
  return dims;
}

std::string to_row_major(std::string_view data, const std::vector<int64_t>& dims, size_t width) {
  std::string ordered;
  for (size_t index = 0; index < data.size() / width; ++index) {
    size_t source = 0;
    size_t rest = index;
    for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis])
      source = (source * dims[axis]) + (rest % dims[axis]);
    ordered += data.substr(source * width, width);
  }
  return ordered;
}

/// Strings as NumPy holds them: each padded with zeros to one width. ONNX holds them as UTF-8.
struct PackedStrings {
  bool is_unicode = false;  ///< UTF-32, or else plain bytes
  size_t width = 0;         ///< in bytes
  std::string data;

  /// "U5" or "S5"
  [[nodiscard]] std::string descr() const {
    return is_unicode ? fmt::format("U{}", width / sizeof(char32_t)) : fmt::format("S{}", width);
  }
};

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

/// Throws a FileError for a number that is no code point.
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

/// As Unicode, unless one of them is not UTF-8.
PackedStrings pack_strings(const std::vector<std::string>& strings) {
  std::vector<std::string> unicode;
  for (const std::string& text : strings) {
    std::optional<std::string> words = utf8_to_utf32(text);
    if (!words) return padded(strings, false);
    unicode.push_back(std::move(*words));
  }
  return padded(unicode, true);
}

/// An element type, as NumPy stores it.
struct Dtype {
  int element = TensorProto::UNDEFINED;
  size_t width = 0;       ///< of an element
  size_t word_width = 0;  ///< of the parts of an element, each of which has a byte order
};

Dtype parse_dtype(std::string_view descr) {
  if (descr == "O")
    fail<FileError>(
        "it holds pickled objects, which are never loaded; save plain arrays, and strings with .astype(str)");

  if (descr.starts_with('U') || descr.starts_with('S')) {
    uint32_t letters = 0;
    if (!absl::SimpleAtoi(descr.substr(1), &letters) || letters == 0) fail_damaged();
    const size_t letter_width = descr[0] == 'U' ? sizeof(char32_t) : 1;
    return {.element = TensorProto::STRING, .width = letters * letter_width, .word_width = letter_width};
  }

  const auto* code = std::ranges::find(kCodes, descr, &Code::text);
  if (code == kCodes.end())
    fail<FileError>("it has the dtype '{}'; only numbers, bools and strings are read", descr.substr(0, 16));
  const size_t width = element_bits(code->element) / 8;
  return {.element = code->element, .width = width, .word_width = descr[0] == 'c' ? width / 2 : width};
}

std::string with_header(std::string_view descr, const std::vector<int64_t>& dims, const std::string& data) {
  constexpr size_t kAlignment = 64;
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                                   fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
  header.append(kAlignment - 1 - ((kMagic.size() + 4 + header.size()) % kAlignment), ' ').append("\n");

  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(header.size()),
                                                  static_cast<char>(header.size() >> 8)};
  return std::string(kMagic).append(version_and_length.data(), version_and_length.size()) + header + data;
}

}  // namespace

Array parse_npy(std::string_view bytes) {
  if (take(bytes, kMagic.size()) != kMagic) fail_damaged();
  const size_t length_bytes = take(bytes, 2)[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, take(bytes, length_bytes).data(), length_bytes);
  const std::string_view header = take(bytes, length);

  std::string_view descr = value_of(header, "descr");
  const char quote = take(descr, 1)[0];
  const char order = take(descr, 1)[0];
  const Dtype dtype = parse_dtype(descr.substr(0, descr.find(quote)));

  Array array{.element = dtype.element, .dims = parse_shape(value_of(header, "shape"))};
  size_t size = dtype.width;
  for (const int64_t dim : array.dims)
    if (multiply_overflows(size, dim, size)) fail_damaged();

  std::string data(take(bytes, size));
  if (value_of(header, "fortran_order").starts_with("True"))
    data = to_row_major(data, array.dims, dtype.width);
  for (size_t at = 0; order == '>' && at < size; at += dtype.word_width)
    std::reverse(&data[at], &data[at] + dtype.word_width);

  if (array.element == TensorProto::STRING)
    array.strings =
        unpack_strings({.is_unicode = dtype.word_width > 1, .width = dtype.width, .data = std::move(data)});
  else
    array.bytes = std::move(data);
  return array;
}

std::string to_npy(const Array& array) {
  if (array.element == TensorProto::STRING) {
    const PackedStrings packed = pack_strings(array.strings);
    return with_header(packed.descr(), array.dims, packed.data);
  }

  const int bits = element_bits(array.element);
  if (bits < 8)
    fail<FileError>("NumPy has no dtype for {}; leave out {}", array.describe(), option("save-inputs"));
  const auto* code = std::ranges::find(kCodes, array.element, &Code::element);
  const std::string descr = code != kCodes.end() ? std::string(code->text) : fmt::format("V{}", bits / 8);
  return with_header(descr, array.dims, array.bytes);
}

}  // namespace onnxsplit
