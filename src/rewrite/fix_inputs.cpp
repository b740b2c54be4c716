#include "rewrite/fix_inputs.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "base/messages.h"
#include "rewrite/inline_branch.h"
#include "shapes/element_math.h"

namespace onnxsplit {
namespace {

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

/// Empty if the text is no value of this type.
std::string encode(const std::string& text, int element) {
  bool truth = false;
  int64_t whole = 0;
  double number = 0;
  if (element == TensorProto::BOOL && absl::SimpleAtob(text, &truth)) return bytes_of(truth);
  if (element == TensorProto::FLOAT && absl::SimpleAtod(text, &number))
    return bytes_of(static_cast<float>(number));
  if (element == TensorProto::DOUBLE && absl::SimpleAtod(text, &number)) return bytes_of(number);
  if (is_integer(element) && absl::SimpleAtoi(text, &whole) &&
      convert({.value = whole}, TensorProto::INT64, element).value.is_known())
    return bytes_of(whole).substr(0, element_bits(element) / 8);
  return "";
}

Type declared_type(const Value& input) {
  return from_proto(input.input->type(), [](const std::string&) { return Dim(); });
}

void make_constant(Model& model, const TensorProto& value) {
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  const auto erase_named = [&](auto& list) {
    list.erase(std::remove_if(list.begin(), list.end(),
                              [&](const auto& item) { return item.name() == value.name(); }),
               list.end());
  };
  erase_named(*graph.mutable_input());
  erase_named(*graph.mutable_initializer());
  *graph.add_initializer() = value;
}

/// The Ifs of the main graph whose condition is known, each with the branch that it takes.
std::vector<TakenBranch> decided_branches(const Model& model, const DimSizes& dims) {
  std::vector<TakenBranch> decided;
  const Inference shapes = infer_shapes(model, {.dims = dims, .distrust_declarations = true});
  for (const Node& node : model.graph.nodes) {
    if (!node.is("If") || node.inputs.empty() || node.inputs[0] == kNone) continue;
    const std::optional<int64_t> condition = shapes.types[node.inputs[0]].scalar().constant();
    const auto* branch =
        condition ? node.attribute(*condition != 0 ? "then_branch" : "else_branch") : nullptr;
    if (branch != nullptr && branch->g().output_size() == node.proto->output_size())
      decided.push_back({.node = node.proto, .branch = &branch->g()});
  }
  return decided;
}

size_t size_of(const Node& node) {
  size_t count = 0;
  for_each_nested(node, [&](const Node&) { ++count; });
  return count;
}

/// The inputs that a value is computed from.
std::vector<ValueId> inputs_behind(const Model& model, ValueId value) {
  std::set<ValueId> seen = {value};
  for (std::vector<ValueId> pending = {value}; !pending.empty();) {
    const NodeId producer = model.graph.values[pending.back()].producer;
    pending.pop_back();
    if (producer != kNone)
      std::ranges::copy_if(model.graph.nodes[producer].reads, std::back_inserter(pending),
                           [&](ValueId id) { return seen.insert(id).second; });
  }
  std::vector<ValueId> inputs;
  std::ranges::copy_if(seen, std::back_inserter(inputs), [&](ValueId id) { return model.is_input(id); });
  return inputs;
}

}  // namespace

TensorProto fixed_value(const Model& model, const std::string& name, const std::string& text) {
  const Graph& graph = model.graph;
  const ValueId id = graph.find(name);
  if (id == kNone || !model.is_input(id)) {
    std::vector<std::string> inputs;
    for (const ValueId input : graph.inputs)
      if (model.is_input(input)) inputs.push_back(graph.name(input));
    fail<PlanError>("the model has no input '{}'{}; its inputs are: {}", name, suggest(name, inputs),
                    list_names(inputs));
  }
  const Type type = declared_type(graph.values[id]);
  const Shape shape = type.shape.value_or(Shape());
  if (type.container != Container::kTensor || product(shape) != 1)
    fail<PlanError>("cannot fix '{}', which is {}; only an input of one element can be fixed", name,
                    describe_type(describe_tensor(name, graph.values[id].input->type())));
  if (!is_integer(type.element) && type.element != TensorProto::BOOL && type.element != TensorProto::FLOAT &&
      type.element != TensorProto::DOUBLE)
    fail<PlanError>("cannot fix '{}', which is {}; only a bool, an integer, a float or a double can be fixed",
                    name, element_name(type.element));
  TensorProto value;
  value.set_name(name);
  value.set_data_type(type.element);
  for (size_t axis = 0; axis < shape.size(); ++axis) value.add_dims(1);
  value.set_raw_data(encode(text, type.element));
  if (value.raw_data().empty())
    fail<PlanError>("cannot fix '{}' to '{}', which is no {}; give {}", name, text,
                    element_name(type.element),
                    type.element == TensorProto::BOOL ? "true or false" : "a number of that type");
  return value;
}

void fix_inputs(Model& model, const Settings& settings, const Observer& observer) {
  if (settings.fixed_inputs.empty()) return;
  for (const auto& [name, text] : settings.fixed_inputs) {
    make_constant(model, fixed_value(model, name, text));
    index_model(model);
  }
  // A branch may hold further Ifs, which come into the main graph with it.
  for (;;) {
    const std::vector<TakenBranch> decided = decided_branches(model, settings.dims);
    if (decided.empty()) return;
    for (const TakenBranch& taken : decided)
      explain(observer, fmt::format("replacing {} by its branch", describe_node(*taken.node)));
    inline_branches(*model.proto->mutable_graph(), decided);
    index_model(model);
  }
}

void require_open_body(const ModelAnalysis& analysis) {
  if (!analysis.layers.list.empty() || analysis.flow.steps.empty()) return;
  const Model& model = analysis.model;
  const Node& largest = model.graph.nodes[std::ranges::max(analysis.flow.steps, {}, [&](const Step& step) {
                                            return size_of(model.graph.nodes[step.node]);
                                          }).node];
  const size_t others = analysis.flow.steps.size() - 1;
  if (!largest.is("If") || largest.inputs.empty() || largest.inputs[0] == kNone ||
      size_of(largest) <= 4 * others + 1)
    return;
  std::vector<std::string> flags;
  for (const ValueId id : inputs_behind(model, largest.inputs[0])) {
    const Type& type = analysis.shapes.types[id];
    if (type.static_count() != 1) return;  // no flag opens it, so we cut what lies around it
    flags.push_back(fmt::format("--fix-input {}={}", model.graph.values[id].name,
                                type.element == TensorProto::BOOL ? "true|false" : "VALUE"));
  }
  if (!flags.empty())
    fail<PlanError>("the model's body is inside {}, where no cut can fall; choose a branch with {}",
                    describe_node(*largest.proto), fmt::join(flags, " "));
}

}  // namespace onnxsplit
