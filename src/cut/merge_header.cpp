#include "cut/merge_header.h"

#include <algorithm>
#include <functional>

#include "base/messages.h"
#include "cut/merge_opsets.h"

namespace onnxsplit {
namespace {

/// On a clash the first stays.
template <class Message>
void add_missing(const google::protobuf::RepeatedPtrField<Message>& items,
                 google::protobuf::RepeatedPtrField<Message>& merged, const auto& key_of) {
  for (const Message& item : items)
    if (std::ranges::none_of(merged, [&](const Message& known) { return key_of(known) == key_of(item); }))
      *merged.Add() = item;
}

void merge_side_files(const Model& model, Model& merged) {
  for (const auto& [location, payload] : model.side_files) {
    const Payload& known = merged.side_files.try_emplace(location, payload).first->second;
    if (!have_same_bytes(known, payload))
      fail<PlanError>(
          "{} and {} differ, and one model cannot have two files of that name; compile one of them under "
          "another name",
          known.file->path.string(), payload.file->path.string());
  }
}

}  // namespace

Model merge_headers(const std::vector<Model*>& models) {
  Model merged = empty_like(*models.front());
  onnx::ModelProto& proto = *merged.proto;
  merge_opsets(models, proto);

  for (const Model* model : models) {
    merged.has_external_data |= model->has_external_data;
    proto.set_ir_version(std::max(proto.ir_version(), model->proto->ir_version()));
    add_missing(model->proto->metadata_props(), *proto.mutable_metadata_props(),
                std::mem_fn(&onnx::StringStringEntryProto::key));
    add_missing(model->proto->configuration(), *proto.mutable_configuration(),
                std::mem_fn(&onnx::DeviceConfigurationProto::name));
    merge_side_files(*model, merged);
  }
  return merged;
}

}  // namespace onnxsplit
