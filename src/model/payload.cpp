#include "model/payload.h"

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// Turns varints into raw data. One may span two pieces of the file.
class VarintDecoder {
 public:
  explicit VarintDecoder(int width) : width_(width) {}

  std::string decode(std::string_view stored) {
    std::string raw;
    for (const char byte : stored) {
      if (shift_ < 64) value_ |= (static_cast<uint64_t>(byte) & 0x7f) << shift_;
      shift_ += 7;
      if ((byte & 0x80) != 0) continue;
      raw.append(reinterpret_cast<const char*>(&value_), width_);
      value_ = shift_ = 0;
    }
    return raw;
  }

 private:
  int width_;
  uint64_t value_ = 0;
  uint64_t shift_ = 0;
};

}  // namespace

SourceFile describe_source(const fs::path& path) {
  return {.path = path, .size = fs::file_size(path), .modified = fs::last_write_time(path)};
}

void stream_payload(const File& file, const Payload& payload,
                    const std::function<void(std::string_view)>& take) {
  constexpr uint64_t kPiece = uint64_t{128} << 10;
  VarintDecoder decoder(payload.varint_width);
  uint64_t given = 0;
  for (uint64_t done = 0; done < payload.stored_bytes; done += kPiece) {
    std::string piece = file.read(payload.offset + done, std::min(kPiece, payload.stored_bytes - done));
    if (payload.varint_width != 0) piece = decoder.decode(piece);
    given += piece.size();
    if (given > payload.bytes) break;
    take(piece);
  }
  if (given != payload.bytes)
    fail<ModelError>(
        "the tensor at byte {} of {} holds {} values than its dims call for; export the model again",
        payload.offset, file.path().string(), given < payload.bytes ? "fewer" : "more");
}

std::string read_payload(const Payload& payload) {
  std::string bytes;
  stream_payload(File(payload.file->path), payload, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace onnxsplit
