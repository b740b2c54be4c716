#pragma once

#include "model/payload.h"

namespace onnxsplit {

/// The contents of a file that is yet to be written: bytes that we hold, and payloads that stay on disk.
class FileLayout {
 public:
  /// Its bytes, then `gap` zeros, then its payload.
  struct Piece {
    std::string bytes;
    uint64_t gap = 0;
    std::optional<Payload> payload;
  };

  FileLayout() = default;
  explicit FileLayout(std::string_view bytes) { append(bytes); }

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }

  void append(std::string_view bytes);
  void append(const FileLayout& other);
  /// Returns the offset at which the payload lands.
  uint64_t append(const Payload& payload, uint64_t alignment = 1);

  /// Appends a length-delimited protobuf field.
  void append_field(int number, const FileLayout& value);
  void append_field(int number, const google::protobuf::MessageLite& value);

  /// All of it in memory, payloads too.
  [[nodiscard]] std::string load() const;

 private:
  Piece& open_piece();
  void append_field_header(int number, uint64_t length);

  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
};

struct OutputFile {
  std::string name;
  FileLayout contents;
};

}  // namespace onnxsplit
