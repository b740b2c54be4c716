#include "onnxsplit/shapes.h"

#include "api/annotated_model.h"
#include "manifest/json.h"
#include "prepare/diagnostics.h"

namespace onnxsplit {
namespace {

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

ShapeReport shapes(const fs::path& model, const ShapeOptions& options, const Observer& observer) {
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
