#pragma once

#include <cstdint>

namespace onnxsplit {

// Each field of a serialized protobuf starts with a tag: its number, and below that its wire type.

enum class WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kDelimited = 2,
  kGroupStart = 3,
  kGroupEnd = 4,
  kFixed32 = 5
};

inline constexpr int kWireTypeBits = 3;

inline uint32_t make_tag(int number, WireType type) {
  return (static_cast<uint32_t>(number) << kWireTypeBits) | static_cast<uint32_t>(type);
}
inline int field_number_of(uint32_t tag) { return static_cast<int>(tag >> kWireTypeBits); }
inline WireType wire_type_of(uint32_t tag) { return static_cast<WireType>(tag % (1U << kWireTypeBits)); }

}  // namespace onnxsplit
