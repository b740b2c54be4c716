// Sequences. Where the length is known we keep each item's type, since items may differ in shape.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

constexpr int64_t kMaxItems = 256;

Type sequence_of(std::vector<Type> items, int element) {
  Type common = items.empty() ? Type() : items.front();
  for (const Type& item : items) common = either(common, item);
  return {.element = element,
          .container = Container::kSequence,
          .shape = common.shape,
          .items = std::ssize(items) <= kMaxItems
                       ? std::make_shared<const std::vector<Type>>(std::move(items))
                       : nullptr};
}

Type any_item(const Type& sequence) { return {.element = sequence.element, .shape = sequence.shape}; }

/// The position that an input gives among `count`, if it is known and valid.
std::optional<ptrdiff_t> item_position(const Op& op, size_t input, ptrdiff_t count, ptrdiff_t last) {
  const std::optional<int64_t> given = op.has_input(input) ? op.input(input).scalar().constant() : last;
  if (!given || last < 0 || *given < -count || *given > last) return std::nullopt;
  return *given < 0 ? *given + count : *given;
}

void infer_empty(Op& op) {
  op.output() = sequence_of({}, static_cast<int>(op.integer("dtype", TensorProto::FLOAT)));
}

void infer_construct(Op& op) { op.output() = sequence_of(op.inputs(), op.input(0).element); }

void infer_insert(Op& op) {
  const Type& sequence = op.input(0);
  op.output() = either(sequence, sequence_of({op.input(1)}, op.input(1).element));
  if (!sequence.items) return;
  std::vector<Type> items = *sequence.items;
  items.insert(items.begin() + need(item_position(op, 2, std::ssize(items), std::ssize(items))), op.input(1));
  op.output() = sequence_of(std::move(items), sequence.element);
}

void infer_erase(Op& op) {
  const Type& sequence = op.input(0);
  op.output() = {.element = sequence.element, .container = Container::kSequence, .shape = sequence.shape};
  if (!sequence.items) return;
  std::vector<Type> items = *sequence.items;
  items.erase(items.begin() + need(item_position(op, 1, std::ssize(items), std::ssize(items) - 1)));
  op.output() = sequence_of(std::move(items), sequence.element);
}

void infer_at(Op& op) {
  const auto& items = op.input(0).items;
  op.output() = any_item(op.input(0));
  if (items) op.output() = (*items)[need(item_position(op, 1, std::ssize(*items), std::ssize(*items) - 1))];
}

void infer_length(Op& op) {
  op.output() = {.element = TensorProto::INT64, .shape = Shape()};
  if (op.input(0).items) op.output().set_integers({std::ssize(*op.input(0).items)});
}

Shape chunk_sizes(const Op& op, const Dim& size) {
  if (op.has_input(1) && !op.shape(1).empty()) return need(op.integers(1));
  const Dim chunk = op.has_input(1) ? op.input(1).scalar() : 1;
  const int64_t count = need(ceil_div(size, chunk).constant());
  if (count < 1 || count > kMaxItems) throw Undetermined();
  Shape sizes(count, chunk);
  sizes.back() = size - chunk * (count - 1);
  return sizes;
}

void infer_split_to_sequence(Op& op) {
  op.output().container = Container::kSequence;
  const Shape& input = op.shape(0, 1);
  const size_t axis = checked_axis(op.integer("axis", 0), input.size());
  // With a split, ONNX ignores keepdims and ONNX Runtime may not.
  if (op.has_input(1) && op.integer("keepdims", 1) == 0 && op.shape(1).empty()) return;
  const auto item_of = [&](const Dim& size) {
    Shape shape = input;
    shape[axis] = size;
    if (!op.has_input(1) && op.integer("keepdims", 1) == 0)
      shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    return Type{.element = op.input(0).element, .shape = std::move(shape)};
  };
  op.output().shape = item_of(op.has_input(1) ? Dim() : 1).shape;
  std::vector<Type> items;
  for (const Dim& size : chunk_sizes(op, input[axis])) items.push_back(item_of(size));
  op.output() = sequence_of(std::move(items), op.input(0).element);
}

void infer_concat_from_sequence(Op& op) {
  const auto& items = op.input(0).items;
  Shape shape = op.shape(0);
  const bool stacks = op.integer("new_axis", 0) != 0;
  const size_t axis = checked_axis(op.integer("axis", 0), shape.size() + (stacks ? 1 : 0));
  Dim total;
  if (items) {
    total = 0;
    for (const Type& item : *items) total = total + (stacks ? 1 : need(item.shape)[axis]);
  }
  if (stacks) shape.emplace(shape.begin() + static_cast<ptrdiff_t>(axis));
  shape[axis] = total;
  op.output().shape = std::move(shape);
}

constexpr auto kSequencesRules = std::to_array<Rule>({
    {"SequenceEmpty", infer_empty, kTypedByRule},
    {"SequenceConstruct", infer_construct},
    {"SequenceInsert", infer_insert},
    {"SequenceErase", infer_erase},
    {"SequenceAt", infer_at},
    {"SequenceLength", infer_length},
    {"SplitToSequence", infer_split_to_sequence},
    {"ConcatFromSequence", infer_concat_from_sequence},
});

}  // namespace

Rules sequence_rules() { return kSequencesRules; }

}  // namespace onnxsplit
