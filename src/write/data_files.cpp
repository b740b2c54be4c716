#include "write/data_files.h"

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {

uint64_t alignment_of(const Payload& payload, uint64_t mapping) {
  constexpr uint64_t kMappedFrom = uint64_t{1} << 20;
  return payload.bytes >= kMappedFrom ? mapping : kElementAlignment;
}

std::string data_file_name(const std::string& owner, bool is_capped, size_t index) {
  std::string name = owner + (is_capped ? "_data" : ".data");
  if (index > 0) name += fmt::format("_{}", index);

  // ONNX refuses ".." anywhere in a location.
  const auto are_dots = [](char a, char b) { return a == '.' && b == '.'; };
  name.erase(std::unique(name.begin(), name.end(), are_dots), name.end());
  return name;
}

ExternalPlace DataFiles::add(const Payload& payload) {
  const uint64_t alignment = alignment_of(payload, mapping_);
  const auto has_room = [&](const OutputFile& file) {
    const uint64_t start = (file.contents.size() + alignment - 1) / alignment * alignment;
    return !cap_ || start + payload.bytes <= *cap_;
  };
  if (files_.empty() || !has_room(files_.back()))
    files_.push_back({.name = data_file_name(owner_, cap_.has_value(), files_.size())});

  OutputFile& file = files_.back();
  return {.location = file.name, .offset = file.contents.append(payload, alignment)};
}

}  // namespace onnxsplit
