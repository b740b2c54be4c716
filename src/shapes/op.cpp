#include "shapes/op.h"

#include "shapes/dim/polynomial.h"

namespace onnxsplit {
namespace {

constexpr int64_t kMaxListLength = 4096;

/// Constants first, then what follows from the inputs, then the shorter expression.
bool is_plainer(const Dim& a, const Dim& b) {
  const auto rank = [](const Dim& dim) {
    return std::tuple(!dim.is_known(), dim.newest_symbol() > 0,
                      dim.polynomial() != nullptr ? dim.polynomial()->size : 0);
  };
  return rank(a) < rank(b);
}

}  // namespace

const Type& Op::input(size_t index) const {
  static const Type kAbsent;
  return has_input(index) ? values_[node_.inputs[index]] : kAbsent;
}

std::vector<Type> Op::inputs() const {
  std::vector<Type> types(input_count());
  for (size_t i = 0; i < types.size(); ++i) types[i] = input(i);
  return types;
}

const Shape& Op::shape(size_t index, size_t least_rank) const {
  if (!has_input(index)) fail<InvalidNode>("its input {} is missing", index);
  const std::optional<Shape>& shape = input(index).shape;
  if (!shape) throw Undetermined();
  if (shape->size() < least_rank)
    fail<InvalidNode>("its input {} has the shape {}, but needs {} dimensions", index, to_text(*shape),
                      least_rank);
  return *shape;
}

std::optional<Shape> Op::integers(size_t index) const {
  const Type& type = input(index);
  Shape values;
  if (type.contents) {
    values.reserve(type.contents->size());
    for (const Element& element : *type.contents)
      values.push_back(element.divisor == 1 ? element.value : Dim());
    return values;
  }
  if (const auto stored = type.constant != nullptr ? read_integers(*type.constant) : std::nullopt)
    return Shape(stored->begin(), stored->end());
  const int64_t count = type.static_count().value_or(-1);
  if (count < 0 || count > kMaxListLength) return std::nullopt;
  return Shape(count);
}

std::optional<Shape> Op::list(std::string_view attribute, size_t index) const {
  if (has_input(index)) return integers(index);
  const std::vector<int64_t> values = integer_list(attribute);
  return Shape(values.begin(), values.end());
}

const onnx::AttributeProto* Op::attribute(std::string_view name) const {
  const onnx::AttributeProto* found = node_.attribute(name);
  return found == nullptr || found->ref_attr_name().empty() ? found
                                                            : host_.bound_attribute(found->ref_attr_name());
}

int64_t Op::integer(std::string_view name, int64_t otherwise) const {
  const onnx::AttributeProto* found = attribute(name);
  return found == nullptr ? otherwise : found->i();
}

int64_t Op::positive(std::string_view name) const {
  const int64_t value = integer(name, 0);
  if (value < 1) fail<InvalidNode>("its attribute '{}' must be 1 or more, not {}", name, value);
  return value;
}

std::vector<int64_t> Op::integer_list(std::string_view name) const {
  const onnx::AttributeProto* found = attribute(name);
  return found == nullptr ? std::vector<int64_t>() : std::vector(found->ints().begin(), found->ints().end());
}

std::string_view Op::text(std::string_view name, std::string_view otherwise) const {
  const onnx::AttributeProto* found = attribute(name);
  return found == nullptr ? otherwise : std::string_view(found->s());
}

const Graph& Op::subgraph(std::string_view name) const {
  const Subgraph* found = node_.subgraph(name);
  if (found == nullptr) throw Undetermined();  // it may be bound by a function's caller
  return found->graph;
}

Type& Op::output(size_t index) {
  if (index >= outputs_.size()) outputs_.resize(index + 1);
  return outputs_[index];
}

size_t checked_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    fail<InvalidNode>("the axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + count : axis;
}

Dim Op::unify(const Dim& a, const Dim& b) const {
  if (a == b) return a;
  const bool only_one_is_zero = (a == 0 && surely_at_most(1, b)) || (b == 0 && surely_at_most(1, a));
  if ((a.constant() && b.constant()) || only_one_is_zero)
    fail<InvalidNode>("the sizes {} and {} must be equal", a.text(), b.text());
  host_.note_equal(a, b);
  return is_plainer(b, a) ? b : a;
}

bool is_worth_a_formula(const Op& op, const Dim& size) {
  if (size.polynomial() == nullptr) return size.is_known();
  const size_t most_atoms = op.host().is_proving() ? 16 : 40;
  return size.newest_symbol() == 0 && size.polynomial()->size <= most_atoms;
}

}  // namespace onnxsplit
