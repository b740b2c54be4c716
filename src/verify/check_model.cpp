#include "verify/check_model.h"

#include "base/messages.h"
#include "shapes/inference.h"
#include "verify/check_schemas.h"
#include "verify/hard_links.h"

namespace onnxsplit {
namespace {

/// The checker reads the indices of a sparse initializer; values that are varints have to be counted.
void read_what_must_be_read(Model& model) {
  for (auto& sparse : *model.proto->mutable_graph()->mutable_sparse_initializer()) {
    TensorProto& indices = *sparse.mutable_indices();
    if (const Payload* payload = model.weights->payload_of(indices)) {
      indices.set_raw_data(read_payload(*payload));
      indices.clear_data_location();
      indices.clear_external_data();
    }
  }
  const File file(model.path());
  for (const Payload& payload : model.weights->payloads())
    if (payload.varint_bits != 0) stream_payload(file, payload, [](std::string_view) {});
}

ModelOutline outline_of(const Model& model) {
  ModelOutline outline{.nodes = model.graph.nodes.size(),
                       .files = {model.weights->files().begin(), model.weights->files().end()}};
  for (const ValueId id : model.graph.inputs)
    if (model.is_input(id))
      outline.inputs.push_back(describe_tensor(model.graph.name(id), model.graph.values[id].input->type()));
  for (const onnx::ValueInfoProto& output : model.proto->graph().output())
    outline.outputs.push_back(describe_tensor(output.name(), output.type()));
  return outline;
}

}  // namespace

std::optional<ModelOutline> check_model(const fs::path& path, CheckReport& report) {
  try {
    Model model = load_model(path);
    ModelOutline outline = outline_of(model);
    warn_of_hard_links(model, {.warning = [&](const std::string& text) { report.warnings.push_back(text); }});

    const Inference shapes = infer_shapes(model);
    report.faults.insert(report.faults.end(), shapes.invalid_nodes.begin(), shapes.invalid_nodes.end());
    read_what_must_be_read(model);
    run_onnx_checker(model, shapes, report);
    return outline;
  } catch (const ModelError& error) {
    report.faults.emplace_back(error.what());
    return std::nullopt;
  }
}

}  // namespace onnxsplit
