// ONNX Runtime does two things that make right shards differ from their model.
//
// On a CPU it computes a chain of float16 ops in float32 and rounds only at its ends, and a cut is one more
// end. To make the whole model round there too, we pass the tensor through two Identity nodes. Making it an
// output is not enough, and nor is one Identity, which the runtime takes into the chain. Unlike the sequence
// ops, which serve as well, Identity is in every opset and takes bfloat16.
//
// And it seeds a random op by its index in the graph, which is another in a shard. We seed it by its name.
#include "verify/run_edits.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <array>

#include "rewrite/editor.h"
#include "shapes/inference.h"
#include "write/model_files.h"

namespace onnxsplit {
namespace {

using EditedNodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// A seed is a float, which holds each whole number below this.
constexpr int64_t kSeedCount = int64_t{1} << 24;

bool lacks_seed(const onnx::NodeProto& node) {
  constexpr std::array<std::string_view, 6> kRandomOps = {
      "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"};
  const bool may_train = node.op_type() == "Dropout" && node.input_size() > 2;
  const bool is_random = may_train || std::ranges::count(kRandomOps, node.op_type()) > 0;
  return is_random && plain_domain(node.domain()).empty() && node.output_size() > 0 &&
         std::ranges::none_of(node.attribute(), [](const auto& given) { return given.name() == "seed"; });
}

void add_seeds(EditedNodes& nodes) {
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.has_g()) add_seeds(*attribute.mutable_g()->mutable_node());
    if (!lacks_seed(node)) continue;

    int64_t number = 0;  // std::hash differs between systems
    for (const unsigned char letter : node.output(0)) number = ((number * 257) + letter) % kSeedCount;
    *node.add_attribute() = node.op_type() == "Dropout"
                                ? onnx::MakeAttribute("seed", number)
                                : onnx::MakeAttribute("seed", static_cast<float>(number));
  }
}

std::string unused_name(const Graph& graph, std::string name) {
  while (graph.find(name) != kNone) name += '_';
  return name;
}

bool is_in_shard_of(const RunEdits& edits, const onnx::NodeProto& node, const std::string& tensor) {
  const auto home = edits.shard_of.find(tensor);
  return home != edits.shard_of.end() && std::ranges::any_of(node.output(), [&](const std::string& output) {
           const auto own = edits.shard_of.find(output);
           return own != edits.shard_of.end() && own->second == home->second;
         });
}

/// The rounded tensor keeps the name, so that outputs and subgraphs get that one.
void add_rounding(const Graph& index, const RunEdits& edits, onnx::GraphProto& graph) {
  std::map<std::string, std::string> unrounded;
  for (const std::string& name : edits.rounded)
    if (const ValueId id = index.find(name); id != kNone && index.values[id].producer != kNone)
      unrounded[name] = unused_name(index, name + "/unrounded");

  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (std::string& input : *node.mutable_input())
      if (unrounded.contains(input) && is_in_shard_of(edits, node, input)) input = unrounded.at(input);
    for (std::string& output : *node.mutable_output())
      if (unrounded.contains(output)) output = unrounded.at(output);
  }

  for (const auto& [name, before] : unrounded) {
    const std::string between = unused_name(index, name + "/rounded");
    *graph.add_node() = identity_node(before, between);
    *graph.add_node() = identity_node(between, name);
  }
}

}  // namespace

bool has_unseeded_noise(const Model& model) {
  bool found = false;
  const auto search = [&](const Graph& graph) {
    for (const Node& outer : graph.nodes)
      for_each_nested(outer, [&](const Node& node) { found |= lacks_seed(*node.proto); });
  };
  search(model.graph);
  for (const Function& function : model.functions) search(function.body);
  return found;
}

std::set<std::string> half_tensors(const Model& model) {
  const Inference shapes = infer_shapes(model);
  std::set<std::string> names;
  for (ValueId id = 0; id < shapes.types.size(); ++id) {
    const Type& type = shapes.types[id];
    const bool is_half = type.element == TensorProto::FLOAT16 || type.element == TensorProto::BFLOAT16;
    if (is_half && type.container == Container::kTensor && model.graph.values[id].producer != kNone)
      names.insert(model.graph.name(id));
  }
  return names;
}

Session open_edited(const Model& model, const RunEdits& edits, const Hardware& hardware) {
  onnx::ModelProto proto = *model.proto;
  for (const std::string& name : edits.more_outputs) proto.mutable_graph()->add_output()->set_name(name);

  if (edits.seeds_noise) {
    add_seeds(*proto.mutable_graph()->mutable_node());
    for (onnx::FunctionProto& function : *proto.mutable_functions()) add_seeds(*function.mutable_node());
  }
  if (opset_version(proto.opset_import(), "") > 0) add_rounding(model.graph, edits, *proto.mutable_graph());

  return {serialize_beside(model, proto), folder_of(model.path()), hardware};
}

}  // namespace onnxsplit
