#include "model/weight_store.h"

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {

const SourceFile& WeightStore::add_file(const fs::path& path, bool is_model) {
  if (const auto known = by_path_.find({path, is_model}); known != by_path_.end()) return *known->second;
  SourceFile& file = files_.emplace_back(describe_source(path));
  file.is_model = is_model;
  by_path_[{path, is_model}] = &file;
  return file;
}

bool WeightStore::holds(const fs::path& path) const {
  std::error_code missing;
  return fs::exists(path, missing) &&
         std::ranges::any_of(files_, [&](const SourceFile& file) { return same_file(file.path, path); });
}

void WeightStore::attach(TensorProto& tensor, const Payload& payload) {
  mark_payload(tensor, payloads_.size());
  payloads_.push_back(payload);
}

const Payload* WeightStore::payload_of(const TensorProto& tensor) const {
  if (tensor.data_location() != TensorProto::EXTERNAL) return nullptr;
  return &payloads_.at(std::stoull(tensor.external_data(0).value().substr(1)));
}

void WeightStore::require_unchanged() const {
  for (const SourceFile& file : files_) {
    const SourceFile now = describe_source(file.path);
    if (now.size != file.size || now.modified != file.modified)
      fail<FileError>("{} changed while it was being read; run again once nothing writes to it",
                      file.path.string());
  }
}

void mark_payload(TensorProto& tensor, size_t index) {
  tensor.set_data_location(TensorProto::EXTERNAL);
  tensor.clear_external_data();
  onnx::StringStringEntryProto& entry = *tensor.add_external_data();
  entry.set_key("location");
  entry.set_value(fmt::format("#{}", index));
}

}  // namespace onnxsplit
