// Ops that make a tensor from attributes or from sizes.
#include <array>
#include <cmath>

#include "shapes/contents.h"
#include "shapes/element_math.h"
#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

Type numbers_of(Shape shape, const auto& numbers) {
  Type type{.element = TensorProto::FLOAT, .shape = std::move(shape)};
  Elements elements;
  for (const float number : numbers) elements.push_back(Element::of_number(number));
  type.set_contents(std::move(elements));
  return type;
}

Type integers_of(Shape shape, const Shape& values) {
  Type type{.element = TensorProto::INT64, .shape = std::move(shape)};
  type.set_integers(values);
  return type;
}

Type constant_type(const Op& op) {
  if (const auto* value = op.attribute("value")) return type_of(value->t());
  if (const auto* value = op.attribute("sparse_value")) return type_of(value->sparse_tensor());
  if (const auto* value = op.attribute("value_int")) return integers_of({}, {value->i()});
  if (const auto* value = op.attribute("value_ints"))
    return integers_of({value->ints_size()}, Shape(value->ints().begin(), value->ints().end()));
  if (const auto* value = op.attribute("value_float")) return numbers_of({}, std::array{value->f()});
  if (const auto* value = op.attribute("value_floats"))
    return numbers_of({value->floats_size()}, value->floats());
  if (op.attribute("value_string") != nullptr) return {.element = TensorProto::STRING, .shape = Shape()};
  if (const auto* value = op.attribute("value_strings"))
    return {.element = TensorProto::STRING, .shape = Shape{value->strings_size()}};
  fail<InvalidNode>("it has no value");
}

void infer_constant(Op& op) { op.output() = constant_type(op); }

void infer_constant_of_shape(Op& op) {
  const auto* value = op.attribute("value");
  const Type fill = value != nullptr ? type_of(value->t()) : numbers_of({1}, std::array{0.0F});
  Type& output = op.output();
  output.element = fill.element;
  output.shape = need(op.integers(0));
  const int64_t count = output.static_count().value_or(-1);
  if (!fill.contents || fill.contents->size() != 1) return;
  output.has_no_zero = convert(fill.contents->front(), fill.element, TensorProto::BOOL).value == 1;
  if (count >= 0 && count <= kMaxTrackedElements)
    output.set_contents(Elements(count, fill.contents->front()));
}

void infer_shape(Op& op) {
  op.output() = {.element = TensorProto::INT64, .shape = Shape(1)};
  const Shape& shape = op.shape(0);
  const auto rank = static_cast<int64_t>(shape.size());
  const auto clamp = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamp(op.integer("start", 0));
  const int64_t end = std::max(start, clamp(op.integer("end", rank)));
  op.output() = integers_of({end - start}, Shape(shape.begin() + start, shape.begin() + end));
}

void infer_size(Op& op) {
  const std::optional<Shape>& shape = op.input(0).shape;
  op.output() = integers_of({}, {shape ? product(*shape) : Dim()});
}

Element single(const Op& op, size_t index) {
  const auto& contents = op.input(index).contents;
  return contents && contents->size() == 1 ? contents->front() : Element{};
}

// max(ceil((limit - start) / delta), 0) elements.
void infer_range(Op& op) {
  const int type = op.input(0).element;
  const Element start = single(op, 0);
  const Element delta = single(op, 2);
  const Element span = compute(Binary::kSub, single(op, 1), start, type);
  const bool exact = span.is_exact() && delta.is_exact();
  const Dim count = exact ? max(0, ceil_div(span.value * delta.divisor, delta.value * span.divisor)) : Dim();
  op.output().shape = {count};
  const int64_t length = count.constant().value_or(INT64_MAX);
  if (length > kMaxTrackedElements) return;

  // A runtime may add the step up or multiply it, so floats are known only where neither rounds.
  const auto is_short = [](const Element& element) {
    return element.is_exact() && std::abs(*element.number) < 1024;
  };
  if (!is_integer(type) &&
      !(start.number && delta.number && is_short(start) &&
        is_short(Element::of_number(*delta.number * static_cast<double>(length))) && is_short(delta)))
    return;
  Elements values;
  for (Element next = start; std::ssize(values) < length; next = compute(Binary::kAdd, next, delta, type))
    values.push_back(next);
  op.output().set_contents(std::move(values));
}

void infer_one_hot(Op& op) {
  Shape shape = op.shape(0);
  const size_t axis = checked_axis(op.integer("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), op.input(1).scalar());
  op.output().shape = shape;

  const auto& off_and_on = op.input(2).contents;
  if (!op.input(0).contents || !off_and_on || off_and_on->size() != 2) return;
  Elements elements = need(SmallTensor::of(op.output())).elements;
  const int64_t depth = need(shape[axis].constant());
  const int64_t inner = need(product(shape, axis + 1).constant());
  for (int64_t at = 0; at < std::ssize(elements); ++at) {
    const Element& index = (*op.input(0).contents)[(at / inner / depth * inner) + (at % inner)];
    const int64_t place = need(index.value.constant());
    if (index.divisor != 1 || (place < 0 && op.opset() < 11)) return;
    elements[at] = (*off_and_on)[(place < 0 ? place + depth : place) == at / inner % depth ? 1 : 0];
  }
  op.output().set_contents(std::move(elements));
}

constexpr auto kGeneratorsRules = std::to_array<Rule>({
    {"Constant", infer_constant, kTypedByRule},
    {"ConstantOfShape", infer_constant_of_shape, kTypedByRule},
    {"Shape", infer_shape, kTypedByRule},
    {"Size", infer_size, kTypedByRule},
    {"Range", infer_range},
    {"OneHot", infer_one_hot, 2},
});

}  // namespace

Rules generator_rules() { return kGeneratorsRules; }

}  // namespace onnxsplit
