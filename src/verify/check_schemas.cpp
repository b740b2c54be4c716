// ONNX's checker stops at its first complaint, and some of its complaints are about models that run well. So
// we first take out of its sight what it cannot judge, with a warning for each, and let it judge all the
// rest.
#include "verify/check_schemas.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <onnx/checker.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>

#include "base/messages.h"
#include "base/text.h"
#include "rewrite/editor.h"

namespace onnxsplit {
namespace {

using Imports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

constexpr const char* kStandInDomain = "onnxsplit.unchecked";

/// The newest opset of a domain that the checker knows, if the model's is newer still.
std::optional<int> outgrown_opset(const Imports& imports, std::string_view domain) {
  const auto& known = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto range = known.find(std::string(plain_domain(domain)));
  if (range == known.end() || opset_version(imports, domain) <= range->second.second) return std::nullopt;
  return range->second.second;
}

bool is_covered_by(const onnx::OpSchema* schema, const onnx::NodeProto& node) {
  return schema != nullptr && node.input_size() <= schema->max_input() &&
         node.output_size() <= schema->max_output() &&
         std::ranges::all_of(node.attribute(), [&](const onnx::AttributeProto& attribute) {
           return schema->attributes().contains(attribute.name());
         });
}

/// The warning for a node that the checker is not to see, or nothing.
std::string why_unchecked(const onnx::NodeProto& node, const Imports& imports) {
  // ONNX Runtime adds these to ONNX's own domain, or has them there in more opsets than ONNX does.
  constexpr std::array<std::string_view, 4> kExtensions = {
      "SimplifiedLayerNormalization", "LayerNormalization", "MemcpyFromHost", "MemcpyToHost"};
  const std::string domain(plain_domain(node.domain()));
  const int opset = opset_version(imports, domain);
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), opset, domain);

  if (domain.empty() && schema == nullptr && std::ranges::count(kExtensions, node.op_type()) > 0)
    return fmt::format(
        "{} is not in this opset of ONNX; ONNX Runtime runs it, but other tools may refuse the model",
        node.op_type());
  if (onnx::checker::check_is_experimental_op(node))  // the checker would print this to stdout
    return fmt::format("{} is an experimental op that ONNX has dropped, so some tools may refuse the model",
                       node.op_type());
  if (const std::optional<int> known = outgrown_opset(imports, domain); known && !is_covered_by(schema, node))
    return fmt::format(
        "{} is not checked: opset {} has no such op, or none with these operands and attributes",
        node.op_type(), *known);
  return "";
}

/// Moves such nodes to a domain that the checker passes over.
void set_aside(Nodes& nodes, const Imports& imports, std::set<std::string>& warnings) {
  for (onnx::NodeProto& node : nodes) {
    if (std::string warning = why_unchecked(node, imports); !warning.empty()) {
      warnings.insert(std::move(warning));
      node.set_domain(kStandInDomain);
    }
    edit_each_subgraph(node,
                       [&](onnx::GraphProto& graph) { set_aside(*graph.mutable_node(), imports, warnings); });
  }
}

std::set<std::string> set_aside_unchecked_nodes(onnx::ModelProto& model) {
  std::set<std::string> warnings;
  const auto set_aside_in = [&](Nodes& nodes, Imports& imports) {
    set_aside(nodes, imports, warnings);
    onnx::OperatorSetIdProto& import = *imports.Add();
    import.set_domain(kStandInDomain);
    import.set_version(1);
  };
  set_aside_in(*model.mutable_graph()->mutable_node(), *model.mutable_opset_import());
  for (onnx::FunctionProto& function : *model.mutable_functions())
    set_aside_in(*function.mutable_node(), *function.mutable_opset_import());
  return warnings;
}

/// Has a newer model judged by the newest rules that the checker has. Returns whether it is one.
bool note_newer_versions(onnx::ModelProto& model, CheckReport& report) {
  const size_t before = report.warnings.size();
  const auto note = [&](std::string_view what, int64_t given, int64_t known) {
    report.warnings.push_back(fmt::format(
        "the model's {} {} is newer than the {} of ONNX {}'s checker, so what it adds is not checked", what,
        given, known, versions().onnx));
  };

  if (model.ir_version() > onnx::IR_VERSION) {
    note("IR version", model.ir_version(), onnx::IR_VERSION);
    model.set_ir_version(onnx::IR_VERSION);
  }
  for (const onnx::OperatorSetIdProto& import : model.opset_import())
    if (const std::optional<int> known = outgrown_opset(model.opset_import(), import.domain()))
      note(import.domain().empty() ? "opset" : import.domain() + " opset", import.version(), *known);
  return report.warnings.size() > before;
}

/// Newer versions add element types, and let old ops take more of them.
bool is_about_allowed_types(std::string_view complaint) {
  return std::ranges::any_of(
      std::array{"unsupported type", "Unrecognized data_type", "Invalid tensor data type",
                 "does not specify a valid type"},
      [&](const char* words) { return absl::StrContainsIgnoreCase(complaint, words); });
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

/// With ceil_mode, ONNX's inference counts a last window that starts in the padding, and runtimes do not. And
/// it refuses a TopK with a k of 0, which they run.
bool is_misjudged(const Node& node, const Inference& shapes) {
  const bool takes_none = node.is("TopK") && node.has_input(1) && shapes.types[node.inputs[1]].scalar() == 0;
  return takes_none || (node.is_standard && node.integer("ceil_mode", 0) != 0);
}

/// Makes the results of such nodes copies of new inputs, which have the shapes that we inferred.
bool stand_in_for_misjudged(const Graph& index, const Inference& shapes, onnx::GraphProto& graph) {
  std::set<const onnx::NodeProto*> misjudged;
  for (const Node& node : index.nodes)
    if (is_misjudged(node, shapes)) misjudged.insert(node.proto);
  if (misjudged.empty()) return false;

  Nodes nodes;
  for (const onnx::NodeProto& node : graph.node()) {
    if (!misjudged.contains(&node)) {
      *nodes.Add() = node;
      continue;
    }
    for (const std::string& output : node.output()) {
      if (output.empty()) continue;
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(fmt::format("{}/{}", kStandInDomain, output));
      *input.mutable_type() = shapes.symbols.spell(shapes.types[index.find(output)]);
      onnx::NodeProto& copy = *nodes.Add() = identity_node(input.name(), output);
      copy.set_name(node.name());
    }
  }
  *graph.mutable_node() = nodes;
  return true;
}

/// The start of what ONNX's checker has against a model, or nothing.
std::string first_complaint(const onnx::ModelProto& model, bool infers) {
  try {
    onnx::checker::check_model(model, infers);
    return "";
  } catch (const std::exception& error) {
    std::vector<std::string_view> lines = absl::StrSplit(error.what(), '\n', absl::SkipWhitespace());
    lines.resize(std::min<size_t>(lines.size(), infers ? 1 : 3));
    return fmt::format("ONNX's checker: {}", fmt::join(lines, " "));
  }
}

/// Names that are no UTF-8 stay apart.
void make_text_valid(google::protobuf::Message& message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& fields = *message.GetReflection();
  std::vector<const Field*> present;
  fields.ListFields(message, &present);
  for (const Field* field : present) {
    const bool is_text = field->type() == Field::TYPE_STRING;
    const bool is_message = field->type() == Field::TYPE_MESSAGE;
    if (!field->is_repeated()) {
      if (is_text) fields.SetString(&message, field, to_json_text(fields.GetString(message, field)));
      if (is_message) make_text_valid(*fields.MutableMessage(&message, field));
      continue;
    }
    for (int i = 0; i < fields.FieldSize(message, field); ++i) {
      if (is_text)
        fields.SetRepeatedString(&message, field, i,
                                 to_json_text(fields.GetRepeatedString(message, field, i)));
      if (is_message) make_text_valid(*fields.MutableRepeatedMessage(&message, field, i));
    }
  }
}

/// What the checker has against it, once two rules that runtimes do not share are a warning.
std::string complaint_of(const onnx::ModelProto& model, bool infers, CheckReport& report) {
  std::string complaint = first_complaint(model, infers);
  if (!absl::StrContains(complaint, "contains invalid UTF-8") &&
      !absl::StrContains(complaint, "requires IR version >="))
    return complaint;

  if (!infers) report.warnings.push_back("ONNX Runtime accepts this, but other tools may not. " + complaint);
  onnx::ModelProto mended = model;
  make_text_valid(mended);
  mended.set_ir_version(onnx::IR_VERSION);
  return first_complaint(mended, infers);
}

/// What strict inference has against a model, once the complaints that runtimes do not share are warnings.
std::string complaint_of_inference(Model& model, const Inference& shapes, bool needs_runtime,
                                   CheckReport& report) {
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  make_dense(graph);
  std::string complaint = complaint_of(*model.proto, true, report);

  const auto ask_again = [&](std::string_view excuse) {
    const std::string earlier = std::exchange(complaint, complaint_of(*model.proto, true, report));
    if (complaint.empty()) report.warnings.push_back(fmt::format("{}. {}", excuse, earlier));
  };
  if (!complaint.empty() && stand_in_for_misjudged(model.graph, shapes, graph))
    ask_again(
        "ONNX's inference gives a pool with ceil_mode another size than runtimes do, and refuses a TopK of "
        "0");
  // A model that only ONNX Runtime can run is held to its standard, and it overlooks stale stored shapes.
  if (!complaint.empty() && needs_runtime) {
    graph.clear_value_info();
    ask_again("some stored shapes are stale");
  }
  return complaint;
}

}  // namespace

void run_onnx_checker(Model& model, const Inference& shapes, CheckReport& report) {
  const bool is_newer = note_newer_versions(*model.proto, report);
  const std::set<std::string> unchecked = set_aside_unchecked_nodes(*model.proto);
  report.warnings.insert(report.warnings.end(), unchecked.begin(), unchecked.end());

  std::string complaint = complaint_of(*model.proto, false, report);
  if (complaint.empty() && shapes.invalid_nodes.empty())
    complaint = complaint_of_inference(model, shapes, !unchecked.empty(), report);

  if (is_newer && is_about_allowed_types(complaint))
    report.warnings.push_back("the model's newer versions may allow this. " + complaint);
  else if (!complaint.empty())
    report.faults.push_back(complaint);
}

}  // namespace onnxsplit
