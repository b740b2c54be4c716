#include "model/proto_shell.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>

namespace onnxsplit {
namespace {

template <class Message>
Message without_fields(const Message& message, std::initializer_list<std::string_view> left_out) {
  google::protobuf::FieldMask kept;
  for (int i = 0; i < Message::descriptor()->field_count(); ++i) {
    const std::string_view name = Message::descriptor()->field(i)->name();
    if (std::ranges::count(left_out, name) == 0) kept.add_paths(name);
  }

  Message shell;
  google::protobuf::util::FieldMaskUtil::MergeMessageTo(message, kept, {}, &shell);
  shell.mutable_unknown_fields()->MergeFrom(message.unknown_fields());
  return shell;
}

}  // namespace

onnx::ModelProto shell_of(const onnx::ModelProto& model) {
  return without_fields(model, {"graph", "functions", "training_info"});
}

onnx::GraphProto shell_of(const onnx::GraphProto& graph) {
  return without_fields(graph, {"node", "initializer", "sparse_initializer", "input", "output", "value_info",
                                "quantization_annotation"});
}

}  // namespace onnxsplit
