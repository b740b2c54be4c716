// Protobuf can serialize only what is in memory, and large tensors are not. But a message may be written as
// any series of its fields, each with its length in front. So we write what holds no payload with protobuf,
// and assemble the rest around references to the payloads:
//
//   model: ir_version | graph: node | node | name | initializer: dims | name | raw_data -> payload | ...
//
// The length of each piece is known without reading it, which settles every offset in the file.
#include "write/encoder.h"

#include <google/protobuf/message.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "model/proto_shell.h"

namespace onnxsplit {
namespace {

/// Lays a message out with its fields in the order of their numbers, unknown ones among them. Protobuf reads
/// any order, but OpenVINO knows an ONNX file by its first fields.
class MessageLayout {
 public:
  /// `shell` has all fields but those that will be added.
  explicit MessageLayout(const google::protobuf::Message& shell) {
    google::protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromString(shell.SerializeAsString())) {
      layout_.append(shell.SerializeAsString());  // its unknown groups nest deeper than protobuf reads
      return;
    }

    for (int index = 0; index < fields.field_count(); ++index) {
      google::protobuf::UnknownFieldSet one;
      one.AddField(fields.field(index));
      std::string bytes;
      std::ignore = one.SerializeToString(&bytes);
      shell_[fields.field(index).number()] += bytes;
    }
  }

  /// `number` may not be below that of an earlier call.
  void add(int number, const FileLayout& value) {
    append_shell_up_to(number);
    layout_.append_field(number, value);
  }

  void add(int number, const google::protobuf::Message& value) {
    // Protobuf keeps the order itself, except that it writes unknown fields last.
    if (!value.GetReflection()->GetUnknownFields(value).empty())
      return add(number, MessageLayout(value).finish());
    append_shell_up_to(number);
    layout_.append_field(number, value);
  }

  /// Uses the object up.
  FileLayout finish() {
    append_shell_up_to(std::numeric_limits<int>::max());
    return std::move(layout_);
  }

 private:
  void append_shell_up_to(int number) {
    for (; !shell_.empty() && shell_.begin()->first <= number; shell_.erase(shell_.begin()))
      layout_.append(shell_.begin()->second);
  }

  std::map<int, std::string> shell_;  // the bytes of the fields that are still to come, by number
  FileLayout layout_;
};

bool may_hold_tensors(const google::protobuf::Descriptor* type) {
  static const std::array kTypes = {TensorProto::descriptor(), onnx::SparseTensorProto::descriptor(),
                                    onnx::AttributeProto::descriptor(), onnx::NodeProto::descriptor(),
                                    onnx::GraphProto::descriptor()};
  return std::ranges::count(kTypes, type) > 0;
}

void point_at(TensorProto& tensor, const ExternalPlace& place, uint64_t length) {
  for (const auto& [key, value] : {std::pair("location", place.location),
                                   {"offset", std::to_string(place.offset)},
                                   {"length", std::to_string(length)}}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
}

class Encoder {
 public:
  Encoder(const WeightStore& weights, const PlacePayload& place) : weights_(weights), place_(place) {}

  FileLayout encode(const onnx::ModelProto& model) {
    MessageLayout file(shell_of(model));
    file.add(onnx::ModelProto::kGraphFieldNumber, encode(model.graph()));
    for (onnx::TrainingInfoProto training : model.training_info())
      file.add(onnx::ModelProto::kTrainingInfoFieldNumber, consume(training, false));
    append_each(file, onnx::ModelProto::kFunctionsFieldNumber, model.functions());
    return file.finish();
  }

 private:
  FileLayout encode(const onnx::GraphProto& graph) {
    using Proto = onnx::GraphProto;
    MessageLayout file(shell_of(graph));
    const auto append_plain = [&](int number, const auto& messages) {
      for (const auto& message : messages) file.add(number, message);
    };

    append_each(file, Proto::kNodeFieldNumber, graph.node());
    append_each(file, Proto::kInitializerFieldNumber, graph.initializer());
    append_plain(Proto::kInputFieldNumber, graph.input());
    append_plain(Proto::kOutputFieldNumber, graph.output());
    append_plain(Proto::kValueInfoFieldNumber, graph.value_info());
    append_plain(Proto::kQuantizationAnnotationFieldNumber, graph.quantization_annotation());
    append_each(file, Proto::kSparseInitializerFieldNumber, graph.sparse_initializer());
    return file.finish();
  }

  template <class Message>
  void append_each(MessageLayout& file, int number,
                   const google::protobuf::RepeatedPtrField<Message>& messages) {
    for (const Message& message : messages) {
      bool has_payload = false;
      for_each_tensor(message, [&](const TensorProto& tensor) {
        has_payload |= tensor.data_location() == TensorProto::EXTERNAL;
      });
      if (has_payload) {
        Message copy = message;
        file.add(number, consume(copy, false));
      } else {
        file.add(number, message);
      }
    }
  }

  /// Encodes a message, and uses it up.
  FileLayout consume(google::protobuf::Message& message, bool must_embed) {
    if (message.GetDescriptor() == TensorProto::descriptor())
      return consume_tensor(static_cast<TensorProto&>(message), must_embed);
    // ONNX's checker reads a sparse tensor's indices, and only inline.
    must_embed |= message.GetDescriptor() == onnx::SparseTensorProto::descriptor();

    const google::protobuf::Reflection& reflection = *message.GetReflection();
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    std::vector<std::pair<int, FileLayout>> children;  // by number, as the fields are listed
    for (const google::protobuf::FieldDescriptor* field : fields) {
      if (!may_hold_tensors(field->message_type())) continue;
      const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
      for (int i = 0; i < count; ++i) {
        auto* child = field->is_repeated() ? reflection.MutableRepeatedMessage(&message, field, i)
                                           : reflection.MutableMessage(&message, field);
        children.emplace_back(field->number(), consume(*child, must_embed));
      }
      reflection.ClearField(&message, field);
    }

    MessageLayout encoded(message);
    for (const auto& [number, child] : children) encoded.add(number, child);
    return encoded.finish();
  }

  FileLayout consume_tensor(TensorProto& tensor, bool must_embed) {
    const Payload* payload = weights_.payload_of(tensor);
    if (payload == nullptr) return MessageLayout(tensor).finish();

    tensor.clear_external_data();
    if (const std::optional<ExternalPlace> place = must_embed ? std::nullopt : place_(*payload)) {
      point_at(tensor, *place, payload->bytes);
      return MessageLayout(tensor).finish();
    }

    tensor.clear_data_location();
    FileLayout values;
    values.append(*payload);
    MessageLayout encoded(tensor);
    encoded.add(TensorProto::kRawDataFieldNumber, values);
    return encoded.finish();
  }

  const WeightStore& weights_;
  const PlacePayload& place_;
};

}  // namespace

FileLayout encode_model(const onnx::ModelProto& model, const WeightStore& weights,
                        const PlacePayload& place) {
  return Encoder(weights, place).encode(model);
}

std::vector<Payload> payloads_to_place(const onnx::ModelProto& model, const WeightStore& weights) {
  std::vector<Payload> payloads;
  encode_model(model, weights, [&](const Payload& payload) {
    payloads.push_back(payload);
    return std::nullopt;
  });
  return payloads;
}

}  // namespace onnxsplit
