// These are other people's files, so the loader does not suit: it refuses a model for any fault, and its
// memory grows with the graph. This walks the wire format, keeps only the locations, and skips all else.
#include "write/named_files.h"

#include <algorithm>
#include <optional>

#include "model/limits.h"
#include "model/tensors.h"
#include "model/wire_format.h"
#include "onnxsplit/error.h"

namespace onnxsplit {
namespace {

constexpr uint64_t kScanBytes = 4096;
constexpr uint64_t kMaxLocationBytes = 4096;
constexpr int kMaxScanDepth = 4 * kMaxSubgraphDepth;
/// Weights of one value can look like an endless list of fields. No model has so many before its graph.
constexpr int kMaxFieldsBeforeGraph = 10'000;

/// The two strings in which a message names a file, such as key = "location" and value = "model.data".
struct NamingFields {
  int label = 0;
  std::string_view wanted_label;
  int location = 0;
};

NamingFields naming_fields(const google::protobuf::Descriptor* type) {
  using Entry = onnx::StringStringEntryProto;
  using Attribute = onnx::AttributeProto;
  if (type == Entry::descriptor()) return {Entry::kKeyFieldNumber, "location", Entry::kValueFieldNumber};
  if (type == Attribute::descriptor())
    return {Attribute::kNameFieldNumber, "ep_cache_context", Attribute::kSFieldNumber};
  return {};
}

/// The type of a field that may hold a location at some depth, or null.
const google::protobuf::Descriptor* type_to_enter(const google::protobuf::Descriptor* type, int number) {
  const google::protobuf::FieldDescriptor* field = type->FindFieldByNumber(number);
  if (field == nullptr || field->name() == "metadata_props") return nullptr;
  return field->message_type() == onnx::ValueInfoProto::descriptor() ? nullptr : field->message_type();
}

class LocationScanner {
 public:
  explicit LocationScanner(const fs::path& path) : file_(path), size_(fs::file_size(path)) {}

  std::set<std::string> scan() {
    scan_message(onnx::ModelProto::descriptor(), size_, 0);
    return std::move(locations_);
  }

 private:
  struct Field {
    int number = 0;
    uint64_t end = 0;  ///< its value lies between the position and this
  };

  void scan_message(const google::protobuf::Descriptor* type, uint64_t end, int depth) {
    if (depth > kMaxScanDepth) return;
    has_graph_ |= type == onnx::GraphProto::descriptor();

    const NamingFields naming = naming_fields(type);
    std::string label;
    std::string location;
    while (const std::optional<Field> field = next_field(end)) {
      if (depth == 0 && !has_graph_ && ++fields_before_graph_ > kMaxFieldsBeforeGraph) return;
      if (field->number == naming.label)
        label = read_text(field->end);
      else if (field->number == naming.location)
        location = read_text(field->end);
      else if (const auto* inner = type_to_enter(type, field->number))
        scan_message(inner, field->end, depth + 1);
      position_ = field->end;
    }
    if (label == naming.wanted_label && !location.empty()) locations_.insert(std::move(location));
  }

  /// Nothing at the end of the message, or where it is damaged. A field that is cut off counts up to there.
  std::optional<Field> next_field(uint64_t end) {
    const auto tag = static_cast<uint32_t>(read_varint(end));
    if (field_number_of(tag) == 0) return std::nullopt;

    uint64_t length = 0;
    switch (wire_type_of(tag)) {
      case WireType::kVarint:
        read_varint(end);
        break;
      case WireType::kFixed32:
        length = sizeof(uint32_t);
        break;
      case WireType::kFixed64:
        length = sizeof(uint64_t);
        break;
      case WireType::kDelimited:
        length = read_varint(end);
        break;
      case WireType::kGroupStart:
      case WireType::kGroupEnd:
        break;
      default:
        return std::nullopt;
    }
    return Field{.number = field_number_of(tag), .end = position_ + std::min(length, end - position_)};
  }

  uint64_t read_varint(uint64_t end) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && position_ < end; shift += 7) {
      const auto byte = static_cast<uint8_t>(read_byte());
      value |= static_cast<uint64_t>(byte & 0x7fU) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  /// Empty if it is too long for a path, as an embedded context is.
  std::string read_text(uint64_t end) {
    std::string text;
    if (end - position_ > kMaxLocationBytes) return text;
    while (position_ < end) text += read_byte();
    return text;
  }

  char read_byte() {
    if (position_ - buffer_start_ >= buffer_.size()) {
      buffer_start_ = position_;
      buffer_ = file_.read(position_, std::min(kScanBytes, size_ - position_));
    }
    return buffer_[position_++ - buffer_start_];
  }

  File file_;
  uint64_t size_;
  uint64_t position_ = 0;
  std::string buffer_;
  uint64_t buffer_start_ = 0;

  bool has_graph_ = false;
  int fields_before_graph_ = 0;
  std::set<std::string> locations_;
};

}  // namespace

std::set<std::string> named_locations(const fs::path& path) {
  try {
    if (fs::is_regular_file(path)) return LocationScanner(path).scan();
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): it is not ours to read, or has just gone
  } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): likewise
  }
  return {};
}

}  // namespace onnxsplit
