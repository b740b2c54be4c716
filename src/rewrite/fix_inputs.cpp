#include "rewrite/fix_inputs.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "base/messages.h"
#include "rewrite/decided_ifs.h"
#include "rewrite/editor.h"
#include "rewrite/inline_functions.h"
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
  GraphEditor editor(model);
  for (const auto& [name, text] : settings.fixed_inputs)
    editor.set_initializer(fixed_value(model, name, text));
  if (!settings.fixed_inputs.empty()) editor.commit();
  inline_calls_and_ifs(model, settings, observer);
}

void inline_calls_and_ifs(Model& model, const Settings& settings, const Observer& observer) {
  // A branch may hold a call, and a function an If.
  for (bool has_inlined = true; has_inlined;) {
    if (!settings.fixed_inputs.empty()) inline_decided_ifs(model, settings.dims, observer);
    has_inlined = settings.inline_functions && inline_functions(model, observer);
  }
}

}  // namespace onnxsplit
