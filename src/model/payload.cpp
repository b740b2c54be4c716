#include "model/payload.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// Turns varints into raw data. One may span two pieces of the file.
class VarintDecoder {
 public:
  explicit VarintDecoder(const Payload& payload)
      : bits_(payload.varint_bits), has_bools_(payload.has_bools) {}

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
    if (has_bools_) value_ = static_cast<uint32_t>(value_) != 0 ? 1 : 0;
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
  bool has_bools_;
  uint64_t spare_ = 0;  // narrow values that do not fill a byte yet
  int spare_bits_ = 0;
  uint64_t value_ = 0;
  uint64_t shift_ = 0;
};

using Take = std::function<void(std::string_view)>;

constexpr uint64_t kPieceBytes = uint64_t{128} << 10;
/// Reading past a gap this short costs less than another system call.
constexpr uint64_t kMaxSkippedBytes = 4096;

/// Those bytes of `raw`, which starts at `position` of all that is stored, that lie in the runs.
std::string keep_runs(std::string_view raw, uint64_t position, const Runs& runs) {
  std::string kept;
  for (uint64_t at = std::max(position, runs.first); at < position + raw.size();) {
    const uint64_t into_run = (at - runs.first) % runs.stride;
    if (into_run < runs.length) kept += raw.substr(at - position, runs.length - into_run);
    at += runs.stride - into_run;
  }
  return kept;
}

/// Reads each run by itself, and nothing between them.
void stream_far_runs(const File& file, const Payload& payload, const Runs& runs, const Take& take) {
  std::string piece;
  for (uint64_t done = 0; done < payload.bytes;) {
    piece.resize(std::min(kPieceBytes, payload.bytes - done));
    for (std::span<char> left = piece; !left.empty();) {
      const uint64_t into_run = done % runs.length;
      const uint64_t count = std::min<uint64_t>(left.size(), runs.length - into_run);
      file.read(payload.offset + runs.first + (done / runs.length * runs.stride) + into_run,
                left.first(count));
      left = left.subspan(count);
      done += count;
    }
    take(piece);
  }
}

/// Runs within runs, as runs of what is stored.
std::optional<Runs> compose(const Runs& outer, const Runs& inner, uint64_t count) {
  const uint64_t into_run = inner.first % outer.length;
  const uint64_t first = outer.first + (inner.first / outer.length * outer.stride) + into_run;

  if (count == 1 && into_run == 0 && inner.length % outer.length == 0)
    return Runs{.first = first, .length = outer.length, .stride = outer.stride};
  if (inner.stride % outer.length == 0 && into_run + inner.length <= outer.length)
    return Runs{.first = first, .length = inner.length, .stride = inner.stride / outer.length * outer.stride};
  if (into_run + ((count - 1) * inner.stride) + inner.length <= outer.length)
    return Runs{.first = first, .length = inner.length, .stride = inner.stride};
  return std::nullopt;
}

}  // namespace

SourceFile describe_source(const fs::path& path) {
  return {.path = path, .size = fs::file_size(path), .modified = fs::last_write_time(path)};
}

std::optional<Payload> slice_payload(const Payload& whole, Runs runs, uint64_t count) {
  Payload slice = whole;
  slice.bytes = runs.length * count;
  slice.runs = whole.runs ? compose(*whole.runs, runs, count) : runs;
  if (!slice.runs) return std::nullopt;
  if (whole.varint_bits != 0) return slice;  // only decoding tells where a value lies

  Runs& kept = *slice.runs;
  slice.offset += std::exchange(kept.first, 0);
  slice.stored_bytes = ((slice.bytes / kept.length - 1) * kept.stride) + kept.length;
  if (slice.stored_bytes == slice.bytes) slice.runs.reset();
  return slice;
}

void stream_payload(const File& file, const Payload& payload, const Take& take) {
  const std::optional<Runs>& runs = payload.runs;
  if (runs && payload.varint_bits == 0 && runs->stride - runs->length > kMaxSkippedBytes)
    return stream_far_runs(file, payload, *runs, take);

  VarintDecoder decoder(payload);
  uint64_t decoded = 0;
  uint64_t given = 0;
  for (uint64_t done = 0; done < payload.stored_bytes; done += kPieceBytes) {
    std::string piece = file.read(payload.offset + done, std::min(kPieceBytes, payload.stored_bytes - done));
    if (payload.varint_bits != 0) piece = decoder.decode(piece, done + kPieceBytes >= payload.stored_bytes);
    if (runs) {
      const uint64_t position = std::exchange(decoded, decoded + piece.size());
      piece = keep_runs(piece, position, *runs).substr(0, payload.bytes - given);
    }

    given += piece.size();
    if (given > payload.bytes) break;
    take(piece);
    if (runs && given == payload.bytes) break;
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
  if (!a.is_plain() || !b.is_plain()) return read_payload(a) == read_payload(b);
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
