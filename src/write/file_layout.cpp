#include "write/file_layout.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "model/wire_format.h"

namespace onnxsplit {

FileLayout::Piece& FileLayout::open_piece() {
  return pieces_.empty() || pieces_.back().payload ? pieces_.emplace_back() : pieces_.back();
}

void FileLayout::append(std::string_view bytes) {
  open_piece().bytes += bytes;
  size_ += bytes.size();
}

void FileLayout::append(const FileLayout& other) {
  for (const Piece& piece : other.pieces_) {
    Piece& own = open_piece();
    own.bytes += piece.bytes;
    own.gap = piece.gap;
    own.payload = piece.payload;
  }
  size_ += other.size_;
}

uint64_t FileLayout::append(const Payload& payload, uint64_t alignment) {
  Piece& piece = open_piece();
  piece.gap = (alignment - (size_ % alignment)) % alignment;
  piece.payload = payload;
  size_ += piece.gap + payload.bytes;
  return size_ - payload.bytes;
}

void FileLayout::append_field_header(int number, uint64_t length) {
  using Output = google::protobuf::io::CodedOutputStream;
  std::array<uint8_t, 16> header{};
  uint8_t* end = Output::WriteTagToArray(make_tag(number, WireType::kDelimited), header.data());
  end = Output::WriteVarint64ToArray(length, end);
  append(std::string_view(reinterpret_cast<const char*>(header.data()), end - header.data()));
}

void FileLayout::append_field(int number, const FileLayout& value) {
  append_field_header(number, value.size());
  append(value);
}

void FileLayout::append_field(int number, const google::protobuf::MessageLite& value) {
  const size_t length = value.ByteSizeLong();
  append_field_header(number, length);
  std::string& bytes = open_piece().bytes;
  bytes.resize(bytes.size() + length);
  std::ignore =
      value.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes.data() + bytes.size() - length));
  size_ += length;
}

std::string FileLayout::load() const {
  std::string bytes;
  bytes.reserve(size_);
  for (const Piece& piece : pieces_) {
    bytes += piece.bytes;
    bytes.append(piece.gap, '\0');
    if (piece.payload) bytes += read_payload(*piece.payload);
  }
  return bytes;
}

}  // namespace onnxsplit
