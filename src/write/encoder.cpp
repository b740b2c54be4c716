#include "write/encoder.h"

#include <algorithm>

namespace onnxsplit {
namespace {

// Windows maps files at multiples of 64 KiB. Runtimes copy smaller tensors, for which padding is waste.
constexpr uint64_t kMappedFrom = uint64_t{1} << 20;
constexpr uint64_t kMappingAlignment = uint64_t{64} << 10;
constexpr uint64_t kElementAlignment = 16;

bool may_hold_tensors(const google::protobuf::Descriptor* type) {
  static const std::array kTypes = {TensorProto::descriptor(),
                                    onnx::SparseTensorProto::descriptor(),
                                    onnx::AttributeProto::descriptor(),
                                    onnx::NodeProto::descriptor(),
                                    onnx::GraphProto::descriptor(),
                                    onnx::FunctionProto::descriptor(),
                                    onnx::TrainingInfoProto::descriptor()};
  return std::ranges::count(kTypes, type) > 0;
}

void point_at(TensorProto& tensor, const std::string& location, uint64_t offset, uint64_t length) {
  for (const auto& [key, value] : {std::pair("location", location),
                                   {"offset", std::to_string(offset)},
                                   {"length", std::to_string(length)}}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
}

}  // namespace

std::optional<Storage> reference_storage(const Model& model, const fs::path& folder) {
  Storage storage{.mode = Weights::kReference, .locations = {""}};
  const fs::path home = fs::weakly_canonical(fs::absolute(folder));
  for (size_t index = 1; index < model.files.size(); ++index) {
    const fs::path& given = model.files[index].path;
    const fs::path location = (fs::canonical(folder_of(given)) / given.filename()).lexically_relative(home);
    if (location.empty() || *location.begin() == "..") return std::nullopt;
    storage.locations.push_back(location.string());
  }
  return storage;
}

FileLayout Encoder::consume(google::protobuf::Message& message, bool must_embed) {
  if (message.GetDescriptor() == TensorProto::descriptor())
    return consume_tensor(static_cast<TensorProto&>(message), must_embed);
  // ONNX's checker reads a sparse tensor's indices, and only inline.
  must_embed |= message.GetDescriptor() == onnx::SparseTensorProto::descriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  FileLayout children;
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (!may_hold_tensors(field->message_type())) continue;
    if (!field->is_repeated())
      children.append_field(field->number(),
                            consume(*reflection.MutableMessage(&message, field), must_embed));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      children.append_field(field->number(),
                            consume(*reflection.MutableRepeatedMessage(&message, field, i), must_embed));
    reflection.ClearField(&message, field);
  }
  FileLayout image(message.SerializeAsString());
  image.append(children);
  return image;
}

FileLayout Encoder::consume_tensor(TensorProto& tensor, bool must_embed) {
  const std::optional<size_t> index = payload_index(tensor);
  if (!index) return FileLayout(tensor.SerializeAsString());
  const Payload& payload = model_.payloads[*index];
  tensor.clear_external_data();
  if (must_embed || storage_.mode == Weights::kEmbed ||
      (storage_.mode == Weights::kReference && payload.file == 0)) {
    tensor.clear_data_location();
    FileLayout image(tensor.SerializeAsString());
    FileLayout values;
    values.append(payload);
    image.append_field(TensorProto::kRawDataFieldNumber, values);
    return image;
  }
  if (storage_.mode == Weights::kReference) {
    point_at(tensor, storage_.locations[payload.file], payload.offset, payload.bytes);
    external_bytes_[storage_.locations[payload.file]] += payload.bytes;
  } else {
    const uint64_t offset =
        data_.append(payload, payload.bytes >= kMappedFrom ? kMappingAlignment : kElementAlignment);
    point_at(tensor, storage_.data_file, offset, payload.bytes);
    external_bytes_[storage_.data_file] = data_.size();
  }
  return FileLayout(tensor.SerializeAsString());
}

}  // namespace onnxsplit
