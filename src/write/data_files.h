#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "write/encoder.h"

namespace onnxsplit {

/// Windows maps files at multiples of 64 KiB, and other systems at whole pages.
inline constexpr uint64_t kMappingAlignment = uint64_t{64} << 10;
inline constexpr uint64_t kPageAlignment = uint64_t{4} << 10;
inline constexpr uint64_t kElementAlignment = 16;

/// `mapping` for a tensor that runtimes map. They copy smaller ones, for which that padding is waste.
uint64_t alignment_of(const Payload& payload, uint64_t mapping);

/// X.onnx.data, or with a cap on their size X.onnx_data, X.onnx_data_1 and so on.
std::string data_file_name(const std::string& owner, bool is_capped, size_t index);

/// The data files of one owner: a model, or some models that read the same weights.
class DataFiles {
 public:
  DataFiles(std::string owner, std::optional<uint64_t> cap, uint64_t mapping = kMappingAlignment)
      : owner_(std::move(owner)), cap_(cap), mapping_(mapping) {}

  /// Places payloads ahead of `add`, the largest first, so that they fill few files under the cap.
  void pack(std::vector<Payload> payloads);
  /// Where a payload was packed, or else a new place for it.
  ExternalPlace add(const Payload& payload);

  [[nodiscard]] const std::vector<OutputFile>& files() const { return files_; }

 private:
  size_t take_file_for(const Payload& payload);

  std::string owner_;
  std::optional<uint64_t> cap_;
  uint64_t mapping_;
  std::vector<OutputFile> files_;
  std::multimap<uint64_t, size_t> files_by_room_;
  std::map<Payload, ExternalPlace> packed_;
};

}  // namespace onnxsplit
