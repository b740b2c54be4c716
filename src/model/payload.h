#pragma once

#include <functional>
#include <optional>

#include "base/file.h"
#include "model/tensors.h"

namespace onnxsplit {

/// A file that holds weights, as it was when the model was loaded.
struct SourceFile {
  fs::path path;
  uint64_t size = 0;
  fs::file_time_type modified;
};

SourceFile describe_source(const fs::path& path);

/// Where the values of a large tensor lie on disk.
struct Payload {
  size_t file = 0;  ///< index into Model::files; 0 is the model itself
  uint64_t offset = 0;
  uint64_t stored_bytes = 0;
  uint64_t bytes = 0;    ///< as raw data
  int varint_width = 0;  ///< 0 if it is stored as raw data, else the raw bytes for each varint
};

// A loaded tensor whose values stayed on disk is external, at the location "#<index of its payload>".
// The mark survives copies of the proto, and ONNX's checker takes it for data that is held elsewhere.
void mark_payload(TensorProto& tensor, size_t index);
std::optional<size_t> payload_index(const TensorProto& tensor);

/// Hands a payload to `take` as raw data, a bounded piece at a time.
void stream_payload(const File& file, const Payload& payload,
                    const std::function<void(std::string_view)>& take);

std::string read_payload(const SourceFile& source, const Payload& payload);

}  // namespace onnxsplit
