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

void DataFiles::pack(std::vector<Payload> payloads) {
  std::ranges::stable_sort(payloads, std::greater(), &Payload::bytes);
  for (const Payload& payload : payloads) packed_.try_emplace(payload, add(payload));
}

ExternalPlace DataFiles::add(const Payload& payload) {
  if (const auto packed = packed_.find(payload); packed != packed_.end()) return packed->second;

  const size_t index = take_file_for(payload);
  OutputFile& file = files_[index];
  const uint64_t offset = file.contents.append(payload, alignment_of(payload, mapping_));
  const uint64_t cap = cap_.value_or(UINT64_MAX);
  files_by_room_.emplace(cap - std::min(cap, file.contents.size()), index);
  return {.location = file.name, .offset = offset};
}

/// The fullest file that has room, or else a new one.
size_t DataFiles::take_file_for(const Payload& payload) {
  const uint64_t alignment = alignment_of(payload, mapping_);
  for (auto entry = files_by_room_.lower_bound(payload.bytes); entry != files_by_room_.end(); ++entry) {
    const auto [room, index] = *entry;
    const uint64_t padding = (alignment - (files_[index].contents.size() % alignment)) % alignment;
    if (padding + payload.bytes > room) continue;
    files_by_room_.erase(entry);
    return index;
  }
  files_.push_back({.name = data_file_name(owner_, cap_.has_value(), files_.size())});
  return files_.size() - 1;
}

}  // namespace onnxsplit
