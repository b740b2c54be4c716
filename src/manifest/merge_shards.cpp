#include "manifest/merge_shards.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "cut/declared_dims.h"
#include "manifest/manifest.h"
#include "manifest/unread_defaults.h"
#include "rewrite/editor.h"

namespace onnxsplit {
namespace {

/// Shards may have been edited, but each must still give what the others and the caller expect of it.
void require_outputs(const Model& shard, const ShardSummary& summary, const std::vector<MergePart>& later) {
  for (const ShardOutput& output : summary.outputs) {
    const ValueId id = shard.graph.find(output.name);
    if (id != kNone && shard.graph.values[id].output != nullptr) continue;

    const bool is_read = std::ranges::any_of(later, [&](const MergePart& part) {
      const ValueId taken = part.model.graph.find(output.name);
      return taken != kNone && part.model.graph.values[taken].input != nullptr;
    });
    if (is_read || output.model_output)
      fail<PlanError>(
          "{} no longer gives '{}', which {}; keep the names of its outputs when you edit a shard",
          shard.path().string(), output.name, is_read ? "a later shard takes" : "is an output of the model");
  }
}

/// An input that no shard reads, so that the merged model takes the source's feeds.
void add_unread_input(const Tensor& tensor, const Manifest& manifest, onnx::GraphProto& graph,
                      const Observer& observer) {
  TensorProto::DataType element{};
  if (!TensorProto::DataType_Parse(absl::AsciiStrToUpper(tensor.type), &element) || !tensor.shape) return;

  if (const auto recorded = manifest.unread_defaults.find(tensor.name);
      recorded != manifest.unread_defaults.end()) {
    if (!recorded->second) {
      warn(observer,
           fmt::format(
               "the input '{}' is left out, as no node reads it and the folder does not hold its default",
               tensor.name));
      return;
    }
    *graph.add_initializer() = recorded_default(*recorded->second, tensor);
  }

  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(tensor.name);
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(element);
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dimension& size : *tensor.shape) {
    auto& dim = *shape.add_dim();
    if (const auto* value = std::get_if<int64_t>(&size))
      dim.set_dim_value(*value);
    else if (std::get<std::string>(size) != "?")
      dim.set_dim_param(std::get<std::string>(size));
  }
}

/// What `order` lacks comes last.
void sort_like(google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& infos,
               const std::vector<Tensor>& order) {
  absl::flat_hash_map<std::string_view, size_t> places;
  for (const Tensor& tensor : order) places.try_emplace(tensor.name, places.size());
  const auto place_of = [&](const onnx::ValueInfoProto* info) {
    const auto found = places.find(info->name());
    return found == places.end() ? places.size() : found->second;
  };
  std::stable_sort(infos.pointer_begin(), infos.pointer_end(),
                   [&](const auto* a, const auto* b) { return place_of(a) < place_of(b); });
}

/// Gives the merged shards the inputs and outputs of their source, in its order.
void restore_interface(Model& model, const Manifest& manifest, const std::vector<ShardSummary>& shards,
                       const Observer& observer) {
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  for (const Tensor& input : manifest.inputs)
    if (model.graph.find(input.name) == kNone) add_unread_input(input, manifest, graph, observer);

  // A shard may give something only because a model must, or for a reader that was edited since.
  std::set<std::string> for_shards;
  for (const ShardSummary& shard : shards)
    for (const ShardOutput& output : shard.outputs)
      if (!output.model_output) for_shards.insert(output.name);
  erase_fields_if(*graph.mutable_output(),
                  [&](const auto& output) { return for_shards.contains(output.name()); });

  sort_like(*graph.mutable_input(), manifest.inputs);
  sort_like(*graph.mutable_output(), manifest.outputs);
  index_model(model);
}

/// The names of axes that a shard has from its source. A tool that has edited it since may have made up more,
/// and the same ones in each shard.
std::set<std::string> source_dims_of(Model& shard, const ShardSummary& summary, const fs::path& folder) {
  std::error_code missing;
  uint64_t bytes = fs::file_size(shard.path());
  for (const std::string& name : summary.data_files) bytes += fs::file_size(folder / name, missing);
  if (bytes == summary.file_bytes) return dim_params_in(*shard.proto);

  std::set<std::string> names;
  const auto add_names = [&](const Tensor& tensor) {
    for (const Dimension& size : tensor.shape.value_or(std::vector<Dimension>()))
      if (const auto* name = std::get_if<std::string>(&size)) names.insert(*name);
  };
  std::ranges::for_each(summary.inputs, add_names);
  std::ranges::for_each(summary.outputs, add_names);
  return names;
}

/// The entries of files that are all shards of one variant of a result, in its order. Else fewer.
std::vector<ShardSummary> entries_for(const std::vector<MergePart>& parts, const Variant& variant,
                                      const fs::path& folder) {
  std::vector<ShardSummary> entries;
  for (const ShardSummary& shard : variant.shards)
    if (entries.size() < parts.size() && fs::is_regular_file(folder / shard.file) &&
        same_file(folder / shard.file, parts[entries.size()].model.path()))
      entries.push_back(shard);
  return entries;
}

}  // namespace

void recognize_shards(std::vector<MergePart>& parts) {
  const fs::path folder = folder_of(parts.front().model.path());
  Manifest manifest;
  try {
    manifest = read_manifest(folder);
  } catch (const Error&) {
    return;
  }

  for (const Variant& variant : variants_of(manifest)) {
    const std::vector<ShardSummary> entries = entries_for(parts, variant, folder);
    if (entries.size() < parts.size()) continue;
    for (size_t index = 0; index < parts.size(); ++index)
      parts[index].source_dims = source_dims_of(parts[index].model, entries[index], folder);
    return;
  }
}

Model merge_shards(const fs::path& folder, const Manifest& manifest, const std::vector<ShardSummary>& shards,
                   const std::shared_ptr<WeightStore>& weights, const Observer& observer) {
  std::vector<MergePart> parts;
  for (size_t index = shards.size(); index-- > 0;) {
    const ShardSummary& shard = shards[index];
    MergePart part{.model = load_model(folder / shard.file, weights)};
    require_outputs(part.model, shard, parts);
    part.source_dims = source_dims_of(part.model, shard, folder);
    for (const ShardOutput& output : shard.outputs)
      if (output.model_output) part.kept_outputs.insert(output.name);
    parts.push_back(std::move(part));
  }
  std::ranges::reverse(parts);

  Model model = merge_models(std::move(parts), observer);
  model.source = folder;
  restore_interface(model, manifest, shards, observer);
  return model;
}

}  // namespace onnxsplit
