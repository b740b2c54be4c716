#include "verify/check_model.h"

#include <absl/strings/str_split.h>

#include <onnx/checker.h>
#include <onnx/defs/schema.h>

#include "base/messages.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

using Imports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

constexpr const char* kStandInDomain = "onnxsplit.unchecked";

/// Ops that ONNX Runtime adds to ONNX's own domain, or has there in more opsets than ONNX does.
bool is_runtime_extension(const onnx::NodeProto& node, int opset) {
  constexpr std::array<std::string_view, 4> kOps = {"SimplifiedLayerNormalization", "LayerNormalization",
                                                    "MemcpyFromHost", "MemcpyToHost"};
  return plain_domain(node.domain()).empty() && std::ranges::count(kOps, node.op_type()) > 0 &&
         onnx::OpSchemaRegistry::Schema(node.op_type(), opset) == nullptr;
}

/// Moves such ops to a domain that the checker passes over, so that it goes on to check the rest.
void set_extensions_aside(Nodes& nodes, int opset, std::set<std::string>& found) {
  for (onnx::NodeProto& node : nodes) {
    if (is_runtime_extension(node, opset)) {
      found.insert(node.op_type());
      node.set_domain(kStandInDomain);
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.has_g()) set_extensions_aside(*attribute.mutable_g()->mutable_node(), opset, found);
  }
}

void set_extensions_aside(Nodes& nodes, Imports& imports, std::set<std::string>& found) {
  set_extensions_aside(nodes, opset_version(imports, ""), found);
  onnx::OperatorSetIdProto& import = *imports.Add();
  import.set_domain(kStandInDomain);
  import.set_version(1);
}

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
    if (payload.varint_width != 0) stream_payload(file, payload, [](std::string_view) {});
}

/// ONNX's inference takes a sparse initializer for another kind of value than the tensor that it stands for.
void make_dense(onnx::GraphProto& graph) {
  for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
    TensorProto& dense = *graph.add_initializer();
    dense.set_name(sparse.values().name());
    dense.set_data_type(sparse.values().data_type());
    *dense.mutable_dims() = sparse.dims();
    mark_payload(dense, 0);
  }
  graph.clear_sparse_initializer();
}

/// The start of what ONNX's checker has against a model, or nothing.
std::string complaint_of(const onnx::ModelProto& model, bool infers) {
  try {
    onnx::checker::check_model(model, infers);
    return "";
  } catch (const std::exception& error) {
    std::vector<std::string_view> lines = absl::StrSplit(error.what(), '\n', absl::SkipWhitespace());
    lines.resize(std::min<size_t>(lines.size(), infers ? 1 : 3));
    return fmt::format("ONNX's checker: {}", fmt::join(lines, " "));
  }
}

/// This changes the protos, so it comes last.
void run_onnx_checker(Model& model, bool infers, CheckReport& report) {
  std::set<std::string> extensions;
  set_extensions_aside(*model.proto->mutable_graph()->mutable_node(), *model.proto->mutable_opset_import(),
                       extensions);
  for (auto& function : *model.proto->mutable_functions())
    set_extensions_aside(*function.mutable_node(), *function.mutable_opset_import(), extensions);
  for (const std::string& op : extensions)
    report.warnings.push_back(fmt::format(
        "{} is not in this opset of ONNX; ONNX Runtime runs it, but other tools may refuse the model", op));
  std::string complaint = complaint_of(*model.proto, false);
  if (complaint.empty() && infers) {
    make_dense(*model.proto->mutable_graph());
    complaint = complaint_of(*model.proto, true);
    // A model that only ONNX Runtime can run is held to its standard, and it overlooks stale stored shapes.
    if (!complaint.empty() && !extensions.empty()) {
      model.proto->mutable_graph()->clear_value_info();
      const std::string stale = std::exchange(complaint, complaint_of(*model.proto, true));
      if (complaint.empty()) report.warnings.push_back("some stored shapes are stale. " + stale);
    }
  }
  if (!complaint.empty()) report.faults.push_back(complaint);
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
    const int opset = opset_version(model.proto->opset_import(), "");
    if (const Versions known = versions();
        opset > known.highest_opset || model.proto->ir_version() > onnx::IR_VERSION)
      fail<Error>(
          "{} has IR version {} and opset {}, and the checker of ONNX {} knows up to {} and {}; update "
          "onnxsplit",
          path.string(), model.proto->ir_version(), opset, known.onnx, static_cast<int>(onnx::IR_VERSION),
          known.highest_opset);
    ModelOutline outline = outline_of(model);
    const std::vector<std::string> invalid = infer_shapes(model).invalid_nodes;
    report.faults.insert(report.faults.end(), invalid.begin(), invalid.end());
    read_what_must_be_read(model);
    run_onnx_checker(model, invalid.empty(), report);
    return outline;
  } catch (const ModelError& error) {
    report.faults.emplace_back(error.what());
    return std::nullopt;
  }
}

}  // namespace onnxsplit
