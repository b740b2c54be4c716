// Protobuf parses a message whole, weights and all. So we walk the wire format ourselves, but only into
// fields that are long enough to hide a large tensor. Runs of short fields, which is nearly every node,
// are handed to protobuf as they are; it keeps the fields that we do not know.
#include "model/wire_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "base/messages.h"
#include "model/limits.h"
#include "model/wire_format.h"

namespace onnxsplit {
namespace {

namespace pb = google::protobuf;

constexpr int kBufferBytes = 1 << 16;
constexpr int kMaxMessageDepth =
    (3 * kMaxSubgraphDepth) + 10;  // graph, node, attribute; then a tensor or type

bool holds_values(const pb::FieldDescriptor& field) {
  return field.containing_type() == TensorProto::descriptor() &&
         (field.number() == TensorProto::kRawDataFieldNumber ||
          (field.is_packed() && field.number() != TensorProto::kDimsFieldNumber));
}

/// A file as protobuf's streams read it. Skipping a weight costs nothing.
class SkippingInput final : public pb::io::CopyingInputStream {
 public:
  SkippingInput(const File& file, uint64_t size) : file_(file), size_(size) {}

  int Read(void* buffer, int count) override {
    const uint64_t start = position_;
    const int length = Skip(count);
    file_.read(start, {static_cast<char*>(buffer), static_cast<size_t>(length)});
    return length;
  }

  int Skip(int count) override {
    const uint64_t length = std::min<uint64_t>(count, size_ - position_);
    position_ += length;
    return static_cast<int>(length);
  }

 private:
  const File& file_;
  uint64_t size_;
  uint64_t position_ = 0;
};

class WireReader {
 public:
  explicit WireReader(const SourceFile& source) : source_(source), file_(source.path) {}

  SkippedFields read(onnx::ModelProto& model) {
    read_message(model, source_.size, 0);
    return std::move(skipped_);
  }

 private:
  [[nodiscard]] uint64_t position() const { return input_.CurrentPosition(); }

  [[noreturn]] void fail_damaged() const {
    const std::string name = source_.path.string();
    if (file_.read(0, std::min<uint64_t>(source_.size, 23)) == "version https://git-lfs")
      fail<ModelError>("{} is a Git LFS pointer, not the model; fetch it with `git lfs pull`", name);
    fail<ModelError>(
        "{} is not an ONNX model, or is truncated or damaged (near byte {} of {}); check the path, or "
        "download or export it again",
        name, position(), source_.size);
  }

  void read_message(pb::Message& message, uint64_t end, int depth) {
    if (depth > kMaxMessageDepth)
      fail<ModelError>("{} nests deeper than the limit of {} subgraphs; export it with flatter control flow",
                       source_.path.string(), kMaxSubgraphDepth);
    uint64_t unparsed = position();
    while (position() < end) {
      const uint64_t start = position();
      const uint32_t tag = input_.ReadTag();
      const uint64_t length = read_length(tag, end);
      const pb::FieldDescriptor* field =
          length < kMinPayloadBytes ? nullptr
                                    : message.GetDescriptor()->FindFieldByNumber(field_number_of(tag));
      const bool is_message = field != nullptr && field->message_type() != nullptr;
      const bool is_values = field != nullptr && holds_values(*field);
      if (is_message || is_values || start - unparsed > kBufferBytes) {
        parse(message, unparsed, start);
        unparsed = is_message || is_values ? position() + length : start;
      }
      if (is_values)
        skipped_[static_cast<TensorProto*>(&message)].push_back(
            {.number = field->number(), .offset = position(), .length = length});
      if (is_message) {
        const pb::Reflection& reflection = *message.GetReflection();
        read_message(field->is_repeated() ? *reflection.AddMessage(&message, field)
                                          : *reflection.MutableMessage(&message, field),
                     position() + length, depth + 1);
      } else if (!input_.Skip(static_cast<int>(length))) {
        fail_damaged();
      }
    }
    parse(message, unparsed, end);
  }

  /// The bytes of a field that are still to come; a field of fixed or varint type is read past.
  uint64_t read_length(uint32_t tag, uint64_t end) {
    uint64_t length = 0;
    const bool valid =
        wire_type_of(tag) == WireType::kDelimited ? input_.ReadVarint64(&length) : skip_field(tag);
    if (!valid || position() > end || length > end - position()) fail_damaged();
    return length;
  }

  /// Whether the field was whole. ONNX has no groups, but a field that we do not know may be one.
  bool skip_field(uint32_t tag, int depth = 0) {
    uint64_t number = 0;
    if (field_number_of(tag) == 0 || depth > kMaxMessageDepth) return false;
    switch (wire_type_of(tag)) {
      case WireType::kVarint:
        return input_.ReadVarint64(&number);
      case WireType::kFixed32:
        return input_.Skip(sizeof(uint32_t));
      case WireType::kFixed64:
        return input_.Skip(sizeof(uint64_t));
      case WireType::kDelimited:
        return input_.ReadVarint64(&number) && number <= source_.size &&
               input_.Skip(static_cast<int>(number));
      case WireType::kGroupStart:
        for (uint32_t inner = input_.ReadTag(); wire_type_of(inner) != WireType::kGroupEnd;
             inner = input_.ReadTag())
          if (!skip_field(inner, depth + 1)) return false;
        return true;
      default:
        return false;
    }
  }

  void parse(pb::Message& message, uint64_t start, uint64_t end) const {
    if (start == end) return;
    const std::string bytes = file_.read(start, end - start);
    pb::io::CodedInputStream run(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 static_cast<int>(bytes.size()));
    // No short field is deeper than this. The graph index has the real limit.
    run.SetRecursionLimit(kMinPayloadBytes / 2);
    if (!message.MergeFromCodedStream(&run)) fail_damaged();
  }

  const SourceFile& source_;
  File file_;
  SkippingInput bytes_{file_, source_.size};
  pb::io::CopyingInputStreamAdaptor stream_{&bytes_, kBufferBytes};
  pb::io::CodedInputStream input_{&stream_};
  SkippedFields skipped_;
};

}  // namespace

SkippedFields read_model_proto(const SourceFile& source, onnx::ModelProto& model) {
  const std::string name = source.path.string();
  if (source.size == 0) fail<ModelError>("{} is empty; download or export the model again", name);
  if (source.size > kMaxProtobufBytes)
    fail<ModelError>(
        "{} is past the 2 GiB that an ONNX file can hold; if it is a data file, name the .onnx file beside "
        "it",
        name);
  SkippedFields skipped = WireReader(source).read(model);
  if (!model.has_graph())
    fail<ModelError>("{} is not an ONNX model, or is truncated: it holds no graph; check the path", name);
  return skipped;
}

}  // namespace onnxsplit
