#include "write/layout.h"

#include <absl/container/flat_hash_set.h>
#include <google/protobuf/util/field_mask_util.h>

#include "base/messages.h"
#include "cut/declarations.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

using onnx::GraphProto;

/// A message without the named fields, but with those that we do not know.
template <class Message>
std::string shell_of(const Message& message, std::initializer_list<std::string_view> left_out) {
  google::protobuf::FieldMask kept;
  for (int i = 0; i < Message::descriptor()->field_count(); ++i)
    if (const std::string_view name = Message::descriptor()->field(i)->name();
        std::ranges::count(left_out, name) == 0)
      kept.add_paths(name);
  Message shell;
  google::protobuf::util::FieldMaskUtil::MergeMessageTo(message, kept, {}, &shell);
  shell.mutable_unknown_fields()->MergeFrom(message.unknown_fields());
  return shell.SerializeAsString();
}

/// The value_info and annotations of the values that a shard holds.
void append_annotations(const ModelAnalysis& analysis, const Shard& shard, FileLayout& image) {
  const Graph& graph = analysis.model.graph;
  const GraphProto& source = analysis.model.proto->graph();
  if (source.value_info().empty() && source.quantization_annotation().empty()) return;
  absl::flat_hash_set<ValueId> held(shard.inputs.begin(), shard.inputs.end());
  held.insert(shard.outputs.begin(), shard.outputs.end());
  const auto annotate = [&](ValueId id) {
    if (id == kNone || !held.insert(id).second) return;
    if (const auto info = confirmed_value_info(analysis.model, analysis.shapes, id))
      image.append_field(GraphProto::kValueInfoFieldNumber, *info);
  };
  std::ranges::for_each(shard.initializers, annotate);
  for (const NodeId id : shard.nodes) std::ranges::for_each(graph.nodes[id].outputs, annotate);
  for (const onnx::TensorAnnotation& annotation : source.quantization_annotation())
    if (held.contains(graph.find(annotation.tensor_name())))
      image.append_field(GraphProto::kQuantizationAnnotationFieldNumber, annotation);
}

}  // namespace

std::string shard_file_name(size_t index) { return fmt::format("split_{}.onnx", index); }

Layouter::Layouter(const ModelAnalysis& analysis, Weights weights, const fs::path& folder)
    : analysis_(analysis),
      weights_(weights),
      model_shell_(shell_of(*analysis.model.proto, {"graph", "functions", "training_info"})),
      graph_shell_(
          shell_of(analysis.model.proto->graph(), {"node", "initializer", "sparse_initializer", "input",
                                                   "output", "value_info", "quantization_annotation"})) {
  if (weights != Weights::kReference) return;
  if (!analysis.model.has_external_data)
    fail<PlanError>("--weights reference needs a model with external data, and {} has none; drop the flag",
                    analysis.model.path().string());
  std::optional<Storage> references = reference_storage(analysis.model, folder);
  if (!references)
    fail<PlanError>(
        "with --weights reference the output folder must hold the model's data files, and {} does not; use "
        "-o {}",
        folder.string(), folder_of(analysis.model.path()).string());
  references_ = std::move(*references);
}

ShardLayout Layouter::lay_out(const Shard& shard, size_t index) const {
  if (weights_ != Weights::kAuto) return lay_out(shard, index, weights_);
  if (!analysis_.model.has_external_data)
    if (ShardLayout embedded = lay_out(shard, index, Weights::kEmbed);
        embedded.file_bytes <= kMaxProtobufBytes)
      return embedded;
  return lay_out(shard, index, Weights::kExternal);
}

ShardLayout Layouter::lay_out(const Shard& shard, size_t index, Weights mode) const {
  const Storage own{.mode = mode, .data_file = shard_file_name(index) + ".data"};
  Encoder encoder(analysis_.model, mode == Weights::kReference ? references_ : own);
  FileLayout image(model_shell_);
  image.append_field(onnx::ModelProto::kGraphFieldNumber, encode_graph(shard, encoder));
  for (const uint32_t callee : called_functions(analysis_.model, shard.nodes))
    encoder.append_field(image, onnx::ModelProto::kFunctionsFieldNumber,
                         *analysis_.model.functions[callee].proto);
  ShardLayout layout{.file_bytes = image.size()};
  layout.files.push_back({.name = shard_file_name(index), .contents = std::move(image)});
  if (encoder.data().size() > 0)
    layout.files.push_back({.name = own.data_file, .contents = std::move(encoder.data())});
  for (const auto& [location, bytes] : encoder.external_bytes()) {
    layout.data_files.push_back(location);
    layout.file_bytes += bytes;
  }
  return layout;
}

FileLayout Layouter::encode_graph(const Shard& shard, Encoder& encoder) const {
  const Model& model = analysis_.model;
  FileLayout image(graph_shell_);
  for (const onnx::NodeProto& node : shard.rebuilt) image.append_field(GraphProto::kNodeFieldNumber, node);
  for (const NodeId id : shard.nodes)
    encoder.append_field(image, GraphProto::kNodeFieldNumber, *model.graph.nodes[id].proto);
  for (const ValueId id : shard.inputs)
    image.append_field(GraphProto::kInputFieldNumber, declare_input(model, analysis_.shapes, id));
  for (const ValueId id : shard.initializers) {
    const Value& value = model.graph.values[id];
    if (value.initializer != nullptr)
      encoder.append_field(image, GraphProto::kInitializerFieldNumber, *value.initializer);
    if (value.sparse != nullptr)
      encoder.append_field(image, GraphProto::kSparseInitializerFieldNumber, *value.sparse);
    if (model.proto->ir_version() < 4)
      image.append_field(GraphProto::kInputFieldNumber, declare_input(model, analysis_.shapes, id));
  }
  for (const ValueId id : shard.outputs)
    image.append_field(GraphProto::kOutputFieldNumber, declare_output(model, analysis_.shapes, id));
  append_annotations(analysis_, shard, image);
  return image;
}

}  // namespace onnxsplit
