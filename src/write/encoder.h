#pragma once

#include <map>

#include "onnxsplit/manifest.h"
#include "write/file_layout.h"

namespace onnxsplit {

/// Where the payloads of a model that we write end up.
struct Storage {
  Weights mode = Weights::kEmbed;      ///< never kAuto
  std::string data_file;               ///< for kExternal
  std::vector<std::string> locations;  ///< for kReference: of each source file, from the written model
};

/// The storage for a model written into `folder` that points into the source's data files.
/// Nothing if the folder does not hold them.
std::optional<Storage> reference_storage(const Model& model, const fs::path& folder);

/// Serializes protos whose large tensors are payloads, without reading those.
class Encoder {
 public:
  Encoder(const Model& model, const Storage& storage) : model_(model), storage_(storage) {}

  /// Appends `message` to `image` as a field.
  template <class Message>
  void append_field(FileLayout& image, int number, const Message& message) {
    bool has_payload = false;
    for_each_tensor(message, [&](const TensorProto& tensor) {
      has_payload |= tensor.data_location() == TensorProto::EXTERNAL;
    });
    if (!has_payload) return image.append_field(number, message);
    Message copy = message;
    image.append_field(number, consume(copy));
  }

  /// Encodes a message, and uses it up.
  FileLayout consume(google::protobuf::Message& message, bool must_embed = false);

  /// The data file, for kExternal.
  FileLayout& data() { return data_; }
  /// The bytes that the model points to, by location.
  [[nodiscard]] const std::map<std::string, uint64_t>& external_bytes() const { return external_bytes_; }

 private:
  FileLayout consume_tensor(TensorProto& tensor, bool must_embed);

  const Model& model_;
  const Storage& storage_;
  FileLayout data_;
  std::map<std::string, uint64_t> external_bytes_;
};

}  // namespace onnxsplit
