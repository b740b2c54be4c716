#include "rewrite/fixed_value.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/messages.h"
#include "shapes/element_math.h"

namespace onnxsplit {
namespace {

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

/// Empty if the text is no value of this type.
std::string encode(std::string_view text, int element) {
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

/// Reads lists that are nested as deep as a shape has axes.
class ListReader {
 public:
  ListReader(std::string_view text, Shape shape) : rest_(text), shape_(std::move(shape)) {}

  /// The elements in their order. Nothing if the lists do not have the shape.
  std::optional<std::vector<std::string_view>> read() {
    if (!read_at(0) || !absl::StripAsciiWhitespace(rest_).empty()) return std::nullopt;
    return std::move(elements_);
  }

  /// With the sizes that the lists have shown.
  [[nodiscard]] const Shape& shape() const { return shape_; }

 private:
  bool take(std::string_view mark) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, mark);
  }

  bool read_at(size_t axis) {
    if (axis == shape_.size()) {
      const std::string_view element = rest_.substr(0, rest_.find_first_of("[],"));
      rest_.remove_prefix(element.size());
      return !elements_.emplace_back(absl::StripAsciiWhitespace(element)).empty();
    }

    if (!take("[")) return false;
    int64_t count = 0;
    for (bool may_go_on = true; !take("]"); may_go_on = take(","), ++count)
      if (!may_go_on || !read_at(axis + 1)) return false;
    if (!shape_[axis].is_known()) shape_[axis] = count;
    return shape_[axis] == count;
  }

  std::string_view rest_;
  Shape shape_;
  std::vector<std::string_view> elements_;
};

const Value& input_named(const Model& model, const std::string& name) {
  const Graph& graph = model.graph;
  if (const ValueId id = graph.find(name); id != kNone && model.is_input(id)) return graph.values[id];

  std::vector<std::string> inputs;
  for (const ValueId input : graph.inputs)
    if (model.is_input(input)) inputs.push_back(graph.name(input));
  fail<PlanError>("the model has no input '{}'{}; its inputs are: {}", name, suggest(name, inputs),
                  list_names(inputs));
}

}  // namespace

bool can_be_fixed(int element_type) {
  return is_integer(element_type) || element_type == TensorProto::BOOL ||
         element_type == TensorProto::FLOAT || element_type == TensorProto::DOUBLE;
}

TensorProto fixed_value(const Model& model, const std::string& name, const std::string& text) {
  constexpr size_t kMaxRank = 32;
  const onnx::TypeProto& declared = input_named(model, name).input->type();
  const Type type = from_proto(declared, [](const std::string&) { return Dim(); });
  const std::string described = describe_type(describe_tensor(name, declared));
  const Shape shape = type.shape.value_or(Shape(std::min(text.find_first_not_of('['), text.size())));
  if (type.container != Container::kTensor || !can_be_fixed(type.element) || shape.size() > kMaxRank)
    fail<PlanError>(
        "cannot fix '{}', which is {}; only a tensor of bools, integers, floats or doubles can be fixed",
        name, described);

  const bool is_bare = !text.starts_with('[') && product(shape) == 1;
  ListReader reader(text, is_bare ? Shape() : shape);
  const std::optional<std::vector<std::string_view>> elements = reader.read();
  const std::optional<std::vector<int64_t>> dims = constants_of(is_bare ? shape : reader.shape());
  if (!elements || !dims)
    fail<PlanError>("cannot fix '{}', which is {}, to '{}'; give {}", name, described, text,
                    shape.empty()
                        ? "one value, with no brackets"
                        : fmt::format("a list of that shape, written as {}1,2,...{}",
                                      std::string(shape.size(), '['), std::string(shape.size(), ']')));

  TensorProto value = integer_tensor(type.element, *dims, {});
  value.set_name(name);
  for (const std::string_view element : *elements) {
    const std::string bytes = encode(element, type.element);
    if (bytes.empty())
      fail<PlanError>("cannot fix '{}' to '{}', which is no {}; give {}", name, element,
                      element_name(type.element),
                      type.element == TensorProto::BOOL ? "true or false" : "a number of that type");
    value.mutable_raw_data()->append(bytes);
  }
  return value;
}

}  // namespace onnxsplit
