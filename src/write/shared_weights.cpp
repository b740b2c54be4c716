// Weights that the same models read go into one file. So a model reads all of each file that it points into,
// and whoever runs one shard fetches nothing that belongs only to others:
//
//   split_0.onnx -> split_0.onnx.data, shared_0.onnx.data      the first half of a tied table
//   split_1.onnx -> split_1.onnx.data, shared_1.onnx.data      the second half
//   split_7.onnx -> shared_0.onnx.data, shared_1.onnx.data     the head
//
// A weight is known by where its bytes lie in the source, since its name may differ from model to model.
#include "write/shared_weights.h"

#include <map>
#include <set>

#include "base/messages.h"
#include "write/data_files.h"

namespace onnxsplit {
namespace {

/// Sharing is there to save space, so padding may add no more than one part in this many.
constexpr uint64_t kBytesPerPaddingByte = 100;
/// Copies are worth a warning once they add one part in this many, as a small model's tied table does.
constexpr uint64_t kBytesPerCopiedByte = 10;

using Readers = std::set<size_t>;

std::set<Payload> payloads_of(const Model& model) {
  std::set<Payload> payloads;
  for_each_tensor(*model.proto, [&](const TensorProto& tensor) {
    if (const Payload* payload = model.weights->payload_of(tensor)) payloads.insert(*payload);
  });
  return payloads;
}

class SharedLayout {
 public:
  SharedLayout(const std::vector<const Model*>& models, const std::vector<std::string>& file_names,
               const Storage& storage, uint64_t mapping)
      : file_names_(file_names), storage_(storage), mapping_(mapping) {
    for (size_t index = 0; index < models.size(); ++index)
      for (const Payload& payload : payloads_of(*models[index])) readers_[payload].insert(index);
    if (storage.max_file_size) pack(models);

    for (const Model* model : models) {
      const auto place = [&](const Payload& payload) { return place_of(payload); };
      results_.push_back(encode_files(*model->proto, *model->weights, file_names[results_.size()], place));
    }
    for (const auto& [readers, data] : data_) hand_out(data, readers);
  }

  [[nodiscard]] bool wastes_space() const {
    return stored_bytes_ - weight_bytes_ > weight_bytes_ / kBytesPerPaddingByte;
  }
  std::vector<ModelFiles> take() { return std::move(results_); }

 private:
  void pack(const std::vector<const Model*>& models) {
    std::map<Readers, std::vector<Payload>> groups;
    for (const Model* model : models)
      for (const Payload& payload : payloads_to_place(*model->proto, *model->weights))
        groups[readers_.at(payload)].push_back(payload);
    for (auto& [readers, payloads] : groups) data_of(readers).pack(std::move(payloads));
  }

  ExternalPlace place_of(const Payload& payload) {
    const auto [known, is_new] = places_.try_emplace(payload);
    if (is_new) {
      known->second = data_of(readers_.at(payload)).add(payload);
      weight_bytes_ += payload.bytes;
    }
    return known->second;
  }

  DataFiles& data_of(const Readers& readers) {
    if (const auto known = data_.find(readers); known != data_.end()) return known->second;
    return data_.try_emplace(readers, name_owner(readers), storage_.max_file_size, mapping_).first->second;
  }

  std::string name_owner(const Readers& readers) {
    const std::string& first = file_names_[*readers.begin()];
    if (readers.size() == 1) return first;

    // What all variants of one shard read, split_0.a.onnx and split_0.b.onnx, is that shard's.
    const std::string stem = first.substr(0, first.find('.') + 1);
    Readers variants;
    for (size_t index = 0; index < file_names_.size(); ++index)
      if (file_names_[index].starts_with(stem)) variants.insert(index);
    return readers == variants ? stem + "onnx" : fmt::format("shared_{}.onnx", shared_owners_++);
  }

  void hand_out(const DataFiles& data, const Readers& readers) {
    for (const OutputFile& file : data.files()) {
      stored_bytes_ += file.contents.size();
      results_[*readers.begin()].files.push_back(file);
      for (const size_t reader : readers) {
        results_[reader].data_files.push_back(file.name);
        results_[reader].file_bytes += file.contents.size();
      }
    }
  }

  const std::vector<std::string>& file_names_;
  const Storage& storage_;
  uint64_t mapping_;

  std::map<Payload, Readers> readers_;
  std::map<Payload, ExternalPlace> places_;
  std::map<Readers, DataFiles> data_;
  size_t shared_owners_ = 0;
  uint64_t weight_bytes_ = 0;
  uint64_t stored_bytes_ = 0;
  std::vector<ModelFiles> results_;
};

}  // namespace

std::vector<ModelFiles> lay_out_shared(const std::vector<const Model*>& models,
                                       const std::vector<std::string>& file_names, const Storage& storage) {
  SharedLayout layout(models, file_names, storage, kMappingAlignment);
  return layout.wastes_space() ? SharedLayout(models, file_names, storage, kPageAlignment).take()
                               : layout.take();
}

uint64_t most_shared_bytes(const Model& model, const std::string& file_name) {
  // No data file has a longer name than this, and no offset more digits.
  constexpr size_t kManyFiles = 9'999'999;
  constexpr uint64_t kFarOffset = 999'999'999'999;
  const std::string longest_name = data_file_name("shared_" + file_name, true, kManyFiles);

  uint64_t data_bytes = 0;
  const ModelFiles files = encode_files(*model.proto, *model.weights, file_name, [&](const Payload& payload) {
    data_bytes += payload.bytes + alignment_of(payload, kMappingAlignment) - 1;
    return ExternalPlace{.location = longest_name, .offset = kFarOffset};
  });
  return files.file_bytes + data_bytes;
}

void warn_of_copies(const std::vector<Model>& models, const Storage& storage, const Observer& observer) {
  if (storage.mode == Weights::kShared || storage.mode == Weights::kReference) return;

  std::set<Payload> seen;
  uint64_t distinct = 0;
  uint64_t copied = 0;
  for (const Model& model : models)
    for (const Payload& payload : payloads_of(model))
      (seen.insert(payload).second ? distinct : copied) += payload.bytes;

  if (copied > distinct / kBytesPerCopiedByte)
    warn(observer, fmt::format("several shards read the same weights, and their copies add {} to the model's "
                               "{}; {} stores each once",
                               describe_size(copied), describe_size(distinct), option("weights", "shared")));
}

}  // namespace onnxsplit
