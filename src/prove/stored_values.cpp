#include "prove/stored_values.h"

#include <algorithm>

#include "base/messages.h"
#include "prove/fault.h"

namespace onnxsplit::proof {

std::optional<TensorProto> constant_value(std::string_view name, const onnx::AttributeProto& attribute) {
  using onnx::AttributeProto;
  const auto is = [&](std::string_view its_name, AttributeProto::AttributeType type) {
    return name == its_name && attribute.type() == type;
  };
  if (name == "value" && attribute.has_t()) return attribute.t();
  if (is("value_int", AttributeProto::INT)) return integer_tensor(TensorProto::INT64, {}, {attribute.i()});
  if (is("value_ints", AttributeProto::INTS))
    return integer_tensor(TensorProto::INT64, {attribute.ints_size()},
                          {attribute.ints().begin(), attribute.ints().end()});

  TensorProto tensor;
  tensor.set_data_type(name.starts_with("value_float") ? TensorProto::FLOAT : TensorProto::STRING);
  if (is("value_float", AttributeProto::FLOAT)) {
    tensor.add_float_data(attribute.f());
  } else if (is("value_floats", AttributeProto::FLOATS)) {
    tensor.add_dims(attribute.floats_size());
    *tensor.mutable_float_data() = attribute.floats();
  } else if (is("value_string", AttributeProto::STRING)) {
    tensor.add_string_data(attribute.s());
  } else if (is("value_strings", AttributeProto::STRINGS)) {
    tensor.add_dims(attribute.strings_size());
    *tensor.mutable_string_data() = attribute.strings();
  } else {
    return std::nullopt;
  }
  return tensor;
}

void attach_context_file(const Model& model, onnx::NodeProto& node) {
  if (node.op_type() != "EPContext") return;
  auto& attributes = *node.mutable_attribute();
  const auto embed_mode = std::ranges::find(attributes, "embed_mode", &onnx::AttributeProto::name);
  const auto context = std::ranges::find(attributes, "ep_cache_context", &onnx::AttributeProto::name);
  if (embed_mode == attributes.end() || embed_mode->i() != 0) return;
  if (context == attributes.end() || context->s().empty()) return;

  const auto file = model.side_files.find(context->s());
  if (file == model.side_files.end())
    throw Fault(Verdict::kUndecided, {.file = &model},
                fmt::format("{} names the file '{}' through a function", file_name(model), context->s()));

  context->clear_s();
  context->set_type(onnx::AttributeProto::TENSOR);
  TensorProto& bytes = *context->mutable_t();
  bytes.set_data_type(TensorProto::UINT8);
  bytes.add_dims(static_cast<int64_t>(file->second.bytes));
  model.weights->attach(bytes, file->second);
}

}  // namespace onnxsplit::proof
