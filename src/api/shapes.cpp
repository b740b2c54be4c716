#include "onnxsplit/shapes.h"

#include "api/write_model.h"
#include "base/messages.h"
#include "cut/declarations.h"
#include "manifest/json.h"
#include "model/limits.h"
#include "prepare/diagnostics.h"
#include "shapes/inference.h"
#include "write/model_files.h"
#include "write/publish_model.h"

namespace onnxsplit {
namespace {

void annotate(Model& model, const Inference& shapes) {
  onnx::GraphProto annotations;
  for (const ValueId id : model.graph.inputs)
    *annotations.add_input() =
        completed(declare_input(model, shapes, id), declare_inferred(model, shapes, id));
  for (const ValueId id : model.graph.outputs)
    *annotations.add_output() =
        completed(declare_output(model, shapes, id), declare_inferred(model, shapes, id));
  for (ValueId id = 0; id < model.graph.values.size(); ++id) {
    const Value& value = model.graph.values[id];
    const bool is_inner = value.producer != kNone || value.stored != nullptr;
    const bool is_typed = shapes.types[id].element != TensorProto::UNDEFINED || shapes.types[id].other;
    if (is_inner && is_typed && value.input == nullptr && value.output == nullptr)
      *annotations.add_value_info() = declare_inferred(model, shapes, id);
  }
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  *graph.mutable_input() = annotations.input();
  *graph.mutable_output() = annotations.output();
  *graph.mutable_value_info() = annotations.value_info();
}

/// Beside the source it shares the source's data files; anywhere else it gets its own.
Storage storage_for(const Model& model, const fs::path& path) {
  if (!model.has_external_data) return {.mode = Weights::kEmbed, .folder = folder_of(path)};
  const bool is_beside =
      same_file(folder_of(path), folder_of(model.path())) && can_reference(model, folder_of(path));
  return {.mode = is_beside ? Weights::kReference : Weights::kExternal, .folder = folder_of(path)};
}

/// Writes the model with inferred value_info, so that it loads where it is written. Uses the model up.
void write_annotated_model(Model model, const Inference& shapes, const fs::path& path,
                           const Observer& observer) {
  require_file_name(path);
  annotate(model, shapes);
  ModelFiles laid_out = lay_out_model(model, path.filename().string(), storage_for(model, path));
  if (laid_out.files.front().contents.size() > kMaxProtobufBytes)
    fail<ModelError>(
        "with its shapes the model is past the 2 GiB that an ONNX file can hold; first move its weights out "
        "with {}",
        command("split", {{"num-splits", "1"}, {"weights", "external"}}));
  publish_model(*model.weights, std::move(laid_out), folder_of(path), observer);
}

ShapeReport list_shapes(const Graph& graph, const Inference& shapes) {
  ShapeReport report;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      if (id == kNone) continue;
      const Type& type = shapes.types[id];
      report.tensors.push_back(
          {describe_tensor(graph.name(id), shapes.symbols.spell(type)), type.is_exact()});
      const onnx::NodeProto* blocker = shapes.blocker(id);
      if (!type.is_exact()) ++report.blocked_by[(blocker != nullptr ? blocker : node.proto)->op_type()];
    }
  }
  return report;
}

}  // namespace

ShapeReport shapes(const std::filesystem::path& model, const ShapeOptions& options,
                   const Observer& observer) {
  return with_file_errors([&] {
    Model loaded = timed(observer, "loading", [&] { return load_model(model); });
    warn_if_newer(loaded, observer);
    const Inference inferred =
        timed(observer, "inference", [&] { return infer_shapes(loaded, {.dims = options.dims}); });
    if (!inferred.invalid_nodes.empty())
      fail<ModelError>("{}; {}", inferred.invalid_nodes.front(),
                       options.dims.empty() ? "export the model again"
                                            : fmt::format("change the sizes given by {}", option("dim")));
    for (const Node& node : loaded.graph.nodes)
      if (const auto reason = inferred.reasons.find(node.proto); reason != inferred.reasons.end())
        explain(observer, fmt::format("{}: {}", describe_node(*node.proto), reason->second));
    ShapeReport report = list_shapes(loaded.graph, inferred);
    if (!options.output.empty()) write_annotated_model(std::move(loaded), inferred, options.output, observer);
    return report;
  });
}

std::string to_json(const ShapeReport& report) {
  const auto tensor = [](const InferredTensor& inferred) {
    Json json = json_of(inferred);
    json["exact"] = inferred.exact;
    return json;
  };
  return dump({{"total", report.tensors.size()},
               {"exact", std::ranges::count_if(report.tensors, &InferredTensor::exact)},
               {"blocked_by", report.blocked_by},
               {"tensors", json_array(report.tensors, tensor)}});
}

}  // namespace onnxsplit
