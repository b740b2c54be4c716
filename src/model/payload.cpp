#include "model/payload.h"

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// Turns varints into raw data. One may span two pieces of the file.
class VarintDecoder {
 public:
  explicit VarintDecoder(int bits) : bits_(bits) {}

  std::string decode(std::string_view stored, bool is_last) {
    std::string raw;
    for (const char byte : stored) {
      if (shift_ < 64) value_ |= (static_cast<uint64_t>(byte) & 0x7f) << shift_;
      shift_ += 7;
      if ((byte & 0x80) != 0) continue;
      append_value(raw);
      value_ = shift_ = 0;
    }
    if (is_last && spare_bits_ > 0) raw.push_back(static_cast<char>(spare_));
    return raw;
  }

 private:
  void append_value(std::string& raw) {
    if (bits_ >= 8) {
      raw.append(reinterpret_cast<const char*>(&value_), bits_ / 8);
      return;
    }
    spare_ |= (value_ & ((1U << bits_) - 1)) << spare_bits_;
    spare_bits_ += bits_;
    if (spare_bits_ < 8) return;
    raw.push_back(static_cast<char>(spare_));
    spare_ >>= 8;
    spare_bits_ -= 8;
  }

  int bits_;
  uint64_t spare_ = 0;  // narrow values that do not fill a byte yet
  int spare_bits_ = 0;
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
  VarintDecoder decoder(payload.varint_bits);
  uint64_t given = 0;
  for (uint64_t done = 0; done < payload.stored_bytes; done += kPiece) {
    std::string piece = file.read(payload.offset + done, std::min(kPiece, payload.stored_bytes - done));
    if (payload.varint_bits != 0) piece = decoder.decode(piece, done + kPiece >= payload.stored_bytes);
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

bool have_same_bytes(const Payload& a, const Payload& b) {
  if (a.bytes != b.bytes) return false;
  if (a.varint_bits != 0 || b.varint_bits != 0) return read_payload(a) == read_payload(b);
  if (a.offset == b.offset && same_file(a.file->path, b.file->path)) return true;

  constexpr uint64_t kComparedBytes = uint64_t{256} << 10;
  const File first(a.file->path);
  const File second(b.file->path);
  for (uint64_t done = 0; done < a.bytes; done += kComparedBytes) {
    const uint64_t count = std::min(kComparedBytes, a.bytes - done);
    if (first.read(a.offset + done, count) != second.read(b.offset + done, count)) return false;
  }
  return true;
}

}  // namespace onnxsplit
