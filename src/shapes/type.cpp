#include "shapes/type.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/messages.h"

namespace onnxsplit {
namespace {

std::string type_name(const onnx::TypeProto& type) {
  if (type.has_sequence_type()) return fmt::format("seq({})", type_name(type.sequence_type().elem_type()));
  if (type.has_optional_type())
    return fmt::format("optional({})", type_name(type.optional_type().elem_type()));
  if (type.has_sparse_tensor_type())
    return fmt::format("sparse({})", element_name(type.sparse_tensor_type().elem_type()));
  if (type.has_map_type())
    return fmt::format("map({}, {})", element_name(type.map_type().key_type()),
                       type_name(type.map_type().value_type()));
  return type.tensor_type().elem_type() == 0 ? "" : element_name(type.tensor_type().elem_type());
}

std::optional<Shape> either_shape(const Type& a, const Type& b, const Dim& condition) {
  if (a.items && a.items->empty()) return b.shape;
  if (b.items && b.items->empty()) return a.shape;
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return std::nullopt;
  Shape shape;
  for (size_t axis = 0; axis < a.shape->size(); ++axis)
    shape.push_back(choose(condition, (*a.shape)[axis], (*b.shape)[axis]));
  return shape;
}

}  // namespace

Element Element::of_number(double number) {
  constexpr int64_t kFinestStep = 256;
  constexpr double kLargestWhole = 1 << 24;
  for (int64_t divisor = 1; divisor <= kFinestStep; divisor *= 2) {
    const double scaled = number * static_cast<double>(divisor);
    if (std::abs(scaled) <= kLargestWhole && scaled == std::floor(scaled))
      return {.value = static_cast<int64_t>(scaled), .divisor = divisor, .number = number};
  }
  return {.number = number};
}

bool Element::is_exact() const {
  return value.is_known() && std::has_single_bit(static_cast<uint64_t>(divisor.constant().value_or(0)));
}

bool Type::is_declarable() const {
  if (container == Container::kOther) return true;
  return element != TensorProto::UNDEFINED && (shape || container != Container::kTensor);
}

bool Type::is_exact() const {
  return element != TensorProto::UNDEFINED && shape && std::ranges::all_of(*shape, [](const Dim& dim) {
           return dim.is_known() && dim.newest_symbol() == 0;
         });
}

std::optional<int64_t> Type::static_count() const {
  if (!shape || container != Container::kTensor || std::ranges::any_of(*shape, &Dim::polynomial))
    return std::nullopt;
  return product(*shape).constant();
}

Dim Type::scalar() const {
  return contents && contents->size() == 1 && contents->front().divisor == 1 ? contents->front().value
                                                                             : Dim();
}

void Type::set_contents(Elements elements) {
  const auto count = static_cast<int64_t>(elements.size());
  const bool fits = count <= kMaxTrackedElements && static_count() == count;
  contents = fits ? std::make_shared<const Elements>(std::move(elements)) : nullptr;
}

void Type::set_integers(const Shape& values) {
  Elements elements;
  elements.reserve(values.size());
  for (const Dim& value : values) elements.push_back({.value = value});
  set_contents(std::move(elements));
}

Dim product(const Shape& shape, size_t from, size_t to) {
  Dim total = 1;
  for (size_t axis = from; axis < std::min(to, shape.size()); ++axis) total = total * shape[axis];
  return total;
}

std::optional<std::vector<int64_t>> constants_of(const Shape& dims) {
  std::vector<int64_t> values;
  for (const Dim& dim : dims) {
    const std::optional<int64_t> value = dim.constant();
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::string to_text(const Shape& shape) {
  std::vector<std::string> texts;
  for (const Dim& dim : shape) texts.push_back(dim.text());
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::optional<TensorProto> known_tensor(const Type& type) {
  const std::optional<std::vector<int64_t>> dims = type.shape ? constants_of(*type.shape) : std::nullopt;
  if (!dims || !type.contents || type.static_count() != std::ssize(*type.contents)) return std::nullopt;

  const bool is_whole = is_integer(type.element) || type.element == TensorProto::BOOL;
  if (!is_whole && type.element != TensorProto::FLOAT && type.element != TensorProto::DOUBLE)
    return std::nullopt;

  std::vector<int64_t> bits;
  for (const Element& element : *type.contents) {
    const std::optional<int64_t> value = element.value.constant();
    if (is_whole && value && element.divisor == 1)
      bits.push_back(*value);
    else if (is_whole || !element.number || std::isnan(*element.number))
      return std::nullopt;
    else if (type.element == TensorProto::FLOAT)
      bits.push_back(std::bit_cast<uint32_t>(static_cast<float>(*element.number)));
    else
      bits.push_back(std::bit_cast<int64_t>(*element.number));
  }
  return integer_tensor(type.element, *dims, bits);
}

Type type_of(const TensorProto& tensor) {
  Type type{.element = tensor.data_type(), .shape = Shape(tensor.dims().begin(), tensor.dims().end())};
  if (tensor.data_location() == TensorProto::EXTERNAL) return type;
  type.constant = &tensor;
  constexpr int64_t kMaxFloats = 16;  // scales and factors, but not every small bias
  if (type.static_count().value_or(INT64_MAX) > (is_real(type.element) ? kMaxFloats : kMaxTrackedElements))
    return type;
  Elements elements;
  if (const auto integers = read_integers(tensor))
    for (const int64_t value : *integers) elements.push_back({.value = value});
  if (const auto floats = read_floats(tensor))
    for (const double number : *floats) elements.push_back(Element::of_number(number));
  type.set_contents(std::move(elements));
  return type;
}

Type type_of(const onnx::SparseTensorProto& tensor) {
  Type type{.element = tensor.values().data_type(),
            .shape = Shape(tensor.dims().begin(), tensor.dims().end())};
  const int64_t count = type.static_count().value_or(-1);
  const auto values = read_integers(tensor.values());
  const auto places = read_integers(tensor.indices());
  if (count < 0 || count > kMaxTrackedElements || !values || !places || places->size() != values->size())
    return type;
  Shape dense(count, 0);
  for (size_t i = 0; i < values->size(); ++i) {
    if ((*places)[i] < 0 || (*places)[i] >= count) return type;
    dense[(*places)[i]] = (*values)[i];
  }
  type.set_integers(dense);
  return type;
}

Type either(const Type& a, const Type& b, const Dim& condition) {
  Type type{.element = a.element != 0 ? a.element : b.element,
            .container = a.element != 0 ? std::max(a.container, b.container) : b.container,
            .shape = either_shape(a, b, condition),
            .other = a.other,
            .rank_varies = a.rank_varies || b.rank_varies,
            .blocked_by = a.blocked_by != nullptr ? a.blocked_by : b.blocked_by};
  if (is_integer(type.element) && a.contents && b.contents && a.contents->size() == b.contents->size()) {
    Shape values;
    for (size_t i = 0; i < a.contents->size(); ++i)
      values.push_back(choose(condition, (*a.contents)[i].value, (*b.contents)[i].value));
    type.set_integers(values);
  }
  return type;
}

Type from_proto(const onnx::TypeProto& proto, const DimReader& read) {
  const bool optional = proto.has_optional_type();
  const onnx::TypeProto& held = optional ? proto.optional_type().elem_type() : proto;
  const bool sequence = held.has_sequence_type();
  const onnx::TypeProto& item = sequence ? held.sequence_type().elem_type() : held;
  if (item.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  if (!item.has_tensor_type())
    return {.container = Container::kOther, .other = std::make_shared<onnx::TypeProto>(proto)};
  Type type{.element = item.tensor_type().elem_type()};
  if (optional) type.container = sequence ? Container::kOptionalSequence : Container::kOptional;
  if (sequence && !optional) type.container = Container::kSequence;
  if (!item.tensor_type().has_shape()) return type;
  Shape& shape = type.shape.emplace();
  for (const auto& dim : item.tensor_type().shape().dim()) {
    if (dim.has_dim_param())
      shape.push_back(read(dim.dim_param()));
    else
      shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? Dim(dim.dim_value()) : Dim());
  }
  return type;
}

onnx::TypeProto to_proto(const Type& type, const DimWriter& write) {
  if (type.other) return *type.other;
  onnx::TypeProto proto;
  if (type.element == TensorProto::UNDEFINED) return proto;
  onnx::TypeProto* item = &proto;
  if (type.container == Container::kOptional || type.container == Container::kOptionalSequence)
    item = item->mutable_optional_type()->mutable_elem_type();
  if (type.container == Container::kSequence || type.container == Container::kOptionalSequence)
    item = item->mutable_sequence_type()->mutable_elem_type();
  item->mutable_tensor_type()->set_elem_type(type.element);
  if (!type.shape) return proto;
  onnx::TensorShapeProto& shape = *item->mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : *type.shape) {
    onnx::TensorShapeProto::Dimension& written = *shape.add_dim();
    if (const auto size = dim.constant())
      written.set_dim_value(*size);
    else if (dim.is_known())
      written.set_dim_param(write(dim));
  }
  return proto;
}

Tensor describe_tensor(std::string name, const onnx::TypeProto& type) {
  Tensor tensor{.name = std::move(name), .type = type_name(type)};
  if (!type.tensor_type().has_shape()) return tensor;
  std::vector<Dimension>& shape = tensor.shape.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      shape.emplace_back(dim.dim_value());
    else
      shape.emplace_back(dim.dim_param().empty() ? "?" : dim.dim_param());
  }
  return tensor;
}

}  // namespace onnxsplit
