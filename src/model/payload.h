#pragma once

#include <compare>
#include <functional>
#include <optional>

#include "base/file.h"
#include "model/tensors.h"

namespace onnxsplit {

/// A file that holds weights, as it was when its model was loaded.
struct SourceFile {
  fs::path path;
  uint64_t size = 0;
  fs::file_time_type modified;
  bool is_model = false;  ///< an .onnx file, as opposed to a data file
};

SourceFile describe_source(const fs::path& path);

/// Evenly spaced stretches of raw data, as some columns of a matrix are.
struct Runs {
  uint64_t first = 0;   ///< the bytes before the first
  uint64_t length = 0;  ///< of each
  uint64_t stride = 0;  ///< from the start of one to the start of the next

  auto operator<=>(const Runs&) const = default;
};

/// Where the values of a large tensor lie on disk.
struct Payload {
  const SourceFile* file = nullptr;
  uint64_t offset = 0;
  uint64_t stored_bytes = 0;
  uint64_t bytes = 0;        ///< as raw data
  int varint_bits = 0;       ///< 0 if it is stored as raw data, else the raw bits for each varint
  bool has_bools = false;    ///< each varint but 0 stands for 1
  std::optional<Runs> runs;  ///< if it is only these parts of what is stored

  /// Whether the file holds it just as a model's external data must be held.
  [[nodiscard]] bool is_plain() const { return varint_bits == 0 && !runs; }

  /// Equal payloads are the same bytes of the same file.
  auto operator<=>(const Payload&) const = default;
};

/// `count` runs of a payload's raw data. Nothing for a slice of a slice that is not evenly spaced in the
/// file.
std::optional<Payload> slice_payload(const Payload& whole, Runs runs, uint64_t count);

/// Hands a payload to `take` as raw data, a bounded piece at a time. `file` is the payload's, opened.
void stream_payload(const File& file, const Payload& payload,
                    const std::function<void(std::string_view)>& take);

std::string read_payload(const Payload& payload);

/// Whether two payloads hold the same bytes. It stops at the first difference.
bool have_same_bytes(const Payload& a, const Payload& b);

}  // namespace onnxsplit
