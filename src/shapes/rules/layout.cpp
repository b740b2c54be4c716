// Ops that give the same elements another shape, or join and repeat them.
#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

#include "shapes/contents.h"
#include "shapes/dim/polynomial.h"
#include "shapes/rules/rules.h"
#include "shapes/zero_sizes.h"

namespace onnxsplit {
namespace {

/// For an op that leaves the elements in their order.
void relabel(Op& op, Shape shape) {
  Type& output = op.output();
  output.shape = std::move(shape);
  const auto& contents = op.input(0).contents;
  if (contents && output.static_count() == std::ssize(*contents)) output.contents = contents;
}

void infer_identity(Op& op) { op.output() = op.input(0); }

/// The size that makes `target` hold as many elements as `input`. If another entry is 0, the counts agree
/// whatever this one is. That is invalid for a -1 where `refuses_zero`, and else the size is unknown.
Dim remaining_size(const Op& op, Shape input, const Shape& target, size_t open, bool refuses_zero) {
  Shape cancelled;
  Shape divisors;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (axis == open) continue;
    // Cancelling equal sizes first keeps the products small.
    const auto same = std::ranges::find(input, target[axis]);
    (same == input.end() ? divisors : cancelled).push_back(target[axis]);
    if (same != input.end()) input.erase(same);
  }
  Dim size = floor_div(product(input), product(divisors));
  if (refuses_zero) return size;

  // For a -1, ONNX Runtime leaves the zeros out of both counts, which cancels them as we do
  // unless a 0 is left over.
  const auto has_no_zero = [&](const Shape& sizes) {
    return std::ranges::all_of(sizes, [&](const Dim& dim) { return op.host().is_never_zero(dim); });
  };
  const bool zeros_cancel =
      target[open] == -1 &&
      (surely_at_most(1, product(input)) ||
       (!op.host().is_proving() && takes_two_zeros(product(input), product(cancelled))));
  return has_no_zero(divisors) && (zeros_cancel || has_no_zero(cancelled)) ? size : Dim();
}

/// What an entry that is not negative stands for, where a 0 copies the input's size.
Dim copied_if_zero(const Op& op, const Dim& entry, size_t axis) {
  const std::optional<Shape>& input = op.input(0).shape;
  if (entry == 0) return input ? op.shape(0, axis + 1)[axis] : Dim();
  if (input && axis >= input->size()) return entry;  // a 0 would be invalid

  Dim copied = input ? (*input)[axis] : Dim();
  if (op.host().zero_implies(entry, copied)) return entry;
  if (const Atom* atom = as_atom(entry); atom != nullptr && atom->kind == Atom::Kind::kSymbol)
    copied = with_zero(copied, atom->text, {});
  if (!is_worth_a_formula(op, entry) || !is_worth_a_formula(op, copied)) return {};
  return entry + copied * (1 - min(1, entry));
}

bool never_equal_counts(const Shape& a, const Shape& b) {
  if (constants_of(a) && constants_of(b)) return product(a).is_known() && product(a) != product(b);
  const auto is_empty = [](const Shape& shape) { return std::ranges::find(shape, Dim(0)) != shape.end(); };
  return (is_empty(a) && surely_at_most(1, product(b))) || (is_empty(b) && surely_at_most(1, product(a)));
}

void infer_reshape(Op& op) {
  const Shape listed = need(op.integers(1));
  const std::optional<Shape>& input = op.input(0).shape;
  const bool zero_copies = op.integer("allowzero", 0) == 0;
  const auto inferred = std::ranges::count(listed, Dim(-1));
  if (inferred > 1) fail<InvalidNode>("its shape {} has more than one -1", to_text(listed));

  Shape target = listed;
  std::vector<size_t> open;  // the entries that are, or may be, -1
  for (size_t axis = 0; axis < target.size(); ++axis) {
    Dim& dim = target[axis];
    if (dim == -1 || (inferred == 0 && !dim.constant() && !surely_at_most(0, dim)))
      open.push_back(axis);
    else if (zero_copies && (dim == 0 || !dim.constant()))
      dim = copied_if_zero(op, dim.at_least(0), axis);
  }

  const bool refuses_zero = inferred == 1 && zero_copies;
  for (const size_t axis : open)
    target[axis] = input && open.size() == 1 ? remaining_size(op, *input, target, axis, refuses_zero) : Dim();
  const auto is_other_zero = [&](const Dim& dim) { return dim == 0 && &dim != &target[open.front()]; };
  if (input &&
      (never_equal_counts(*input, target) || (refuses_zero && std::ranges::any_of(target, is_other_zero))))
    fail<InvalidNode>("{} cannot be reshaped to {}", to_text(*input), to_text(listed));
  relabel(op, std::move(target));
}

void infer_flatten(Op& op) {
  op.output().shape = Shape(2);
  const Shape& input = op.shape(0);
  const int64_t listed = op.integer("axis", 1);
  const size_t axis = checked_axis(listed, input.size() + (listed < 0 ? 0 : 1));
  relabel(op, {product(input, 0, axis), product(input, axis)});
}

/// With no axes, each size of 1 goes, so the rank may depend on the sizes.
void squeeze_all(Op& op) {
  Type& output = op.output();
  output.rank_varies = true;
  output.max_rank = op.input(0).max_rank;
  Shape shape = op.shape(0);
  std::erase(shape, Dim(1));
  if (std::ranges::all_of(shape, [](const Dim& dim) { return is_equal(dim, 1) == 0; })) {
    relabel(op, std::move(shape));
    return;
  }
  output.max_rank = static_cast<uint32_t>(shape.size());
  fail<Error>("it has no axes, so its rank depends on which sizes of {} are 1", to_text(op.shape(0)));
}

void infer_squeeze(Op& op) {
  const Shape axes = need(op.list("axes", 1));
  if (axes.empty()) {
    squeeze_all(op);
    return;
  }

  const Shape& input = op.shape(0);
  if (!constants_of(axes) && axes.size() <= input.size())
    op.output().shape = Shape(input.size() - axes.size());
  std::vector<bool> dropped(input.size());
  for (const int64_t listed : need(constants_of(axes))) {
    const size_t axis = checked_axis(listed, input.size());
    dropped[axis] = op.unify(1, input[axis]) == 1;
  }
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis)
    if (!dropped[axis]) shape.push_back(input[axis]);
  relabel(op, std::move(shape));
}

void infer_unsqueeze(Op& op) {
  const Shape& input = op.shape(0);
  const Shape axes = need(op.list("axes", 1));
  Shape shape(input.size() + axes.size());
  if (!constants_of(axes)) op.output().shape = shape;
  for (const int64_t listed : need(constants_of(axes)))
    if (std::exchange(shape[checked_axis(listed, shape.size())], 1) == 1)
      fail<InvalidNode>("it lists the axis {} twice", listed);
  auto next = input.begin();
  for (Dim& dim : shape)
    if (!dim.is_known()) dim = *next++;
  relabel(op, std::move(shape));
}

void infer_transpose(Op& op) {
  std::vector<int64_t> order = op.integer_list("perm");
  const Shape input = order.empty() ? op.shape(0) : op.input(0).shape.value_or(Shape(order.size()));
  std::vector<int64_t> reversed(input.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  if (order.empty()) order = reversed;
  if (!std::ranges::is_permutation(order, reversed))
    fail<InvalidNode>("[{}] is no order for the axes of {}", fmt::join(order, ", "), to_text(input));
  Shape& shape = op.output().shape.emplace();
  for (const int64_t axis : order) shape.push_back(input[axis]);
  if (op.input(0).contents)
    op.output().set_contents(need(SmallTensor::of(op.input(0))).transpose(order).elements);
}

/// Whether ONNX Runtime takes a Concat's other sizes from this part. It skips empty parts unchecked, and
/// takes the sizes of the first if all are empty.
bool decides_sizes(const Op& op, const std::vector<Shape>& parts, size_t index, size_t axis) {
  const bool is_like_first = parts[index][axis] == parts.front()[axis];
  return std::ranges::all_of(parts[index], [&](const Dim& size) {
    if (!is_like_first) return op.host().is_never_zero(size);
    return std::ranges::all_of(parts, [&](const Shape& other) {
      return other[axis] == parts[index][axis] || op.host().zero_implies(size, product(other));
    });
  });
}

/// As a formula: the size of the first part that is not empty, or else of the first.
Dim size_of_first_filled(const Op& op, const std::vector<Shape>& parts, size_t axis) {
  Dim size = parts.front()[axis];
  for (const Shape& part : std::views::reverse(parts)) {
    Dim is_filled = 1;
    for (const Dim& dim : part) is_filled = is_worth_a_formula(op, dim) ? min(is_filled, dim) : Dim();
    size = choose(is_filled, part[axis], size);
  }
  return size;
}

/// The size of a Concat on an axis that it does not join along.
Dim shared_size(const Op& op, const std::vector<Shape>& parts, size_t axis) {
  const Dim& first = parts.front()[axis];
  if (std::ranges::all_of(parts, [&](const Shape& part) { return part[axis] == first; })) return first;

  Dim plainest;
  Dim last;
  for (const Shape& part : parts) {
    if (std::ranges::find(part, Dim(0)) != part.end()) continue;
    last = part[axis];
    plainest = op.unify(plainest, last);
  }

  // A description holds the model's inputs to ONNX's word, that these sizes are equal. It still allows for an
  // empty cache of any shape, which comes before what is added to it. A part that the model itself may
  // compute to be empty can have any sizes.
  const auto is_given = [](const Dim& size) {
    const Atom* atom = as_atom(size);
    return size.constant() ||
           (atom != nullptr && atom->kind == Atom::Kind::kSymbol && atom->newest_symbol == 0);
  };
  const auto is_held_to_it = [&](const Shape& part) {
    return is_given(part[axis]) && std::ranges::all_of(part, [&](const Dim& size) {
             return is_given(size) || op.host().is_never_zero(size);
           });
  };
  if (!op.host().is_proving() && std::ranges::all_of(parts, is_held_to_it) && plainest.is_known())
    return plainest.constant() ? plainest : last;

  for (const bool wants_plainest : {true, false})
    for (size_t index = parts.size(); index-- > 0;)
      if ((parts[index][axis] == plainest) == wants_plainest && parts[index][axis].is_known() &&
          decides_sizes(op, parts, index, axis))
        return parts[index][axis];
  return size_of_first_filled(op, parts, axis);
}

void infer_plain_concat(Op& op) {
  std::vector<size_t> parts(op.input_count());
  std::iota(parts.begin(), parts.end(), 0);
  infer_concat(op, parts);
}

void repeat_contents(Op& op) {
  if (!op.input(0).contents) return;
  if (const auto output = SmallTensor::of(op.output()))
    op.output().set_contents(need(SmallTensor::of(op.input(0))).repeat_to(output->dims).elements);
}

void infer_expand(Op& op) {
  Shape target = need(op.integers(1));
  for (Dim& dim : target) dim = dim.at_least(0);
  op.output().shape = broadcast(op, op.shape(0), target);
  repeat_contents(op);
}

void infer_tile(Op& op) {
  Shape shape = op.shape(0);
  const Shape repeats = op.integers(1).value_or(Shape(shape.size()));
  if (repeats.size() != shape.size())
    fail<InvalidNode>("it repeats {} by {}", to_text(shape), to_text(repeats));
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * repeats[axis];
  op.output().shape = std::move(shape);
  repeat_contents(op);
}

void infer_pad(Op& op) {
  Shape shape = op.shape(0);
  op.output().shape = Shape(shape.size());
  std::vector<int64_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (op.has_input(3)) axes = need(constants_of(need(op.integers(3))));
  const Shape pads = op.list("pads", 1).value_or(Shape(2 * axes.size()));
  if (pads.size() != 2 * axes.size())
    fail<InvalidNode>("it has {} pads for {} axes", pads.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& dim = shape[checked_axis(axes[i], shape.size())];
    dim = dim + pads[i] + pads[axes.size() + i];
  }
  op.output().shape = std::move(shape);
}

void infer_depth_to_space(Op& op) {
  const Shape& x = op.shape(0, 4);
  const Dim block = op.positive("blocksize");
  op.output().shape = {x[0], floor_div(x[1], block * block), x[2] * block, x[3] * block};
}

void infer_space_to_depth(Op& op) {
  const Shape& x = op.shape(0, 4);
  const Dim block = op.positive("blocksize");
  op.output().shape = {x[0], x[1] * block * block, floor_div(x[2], block), floor_div(x[3], block)};
}

constexpr auto kLayoutRules = std::to_array<Rule>({
    {"Identity", infer_identity},
    {"Reshape", infer_reshape, 0, 5},
    {"Flatten", infer_flatten},
    {"Squeeze", infer_squeeze},
    {"Unsqueeze", infer_unsqueeze},
    {"Transpose", infer_transpose},
    {"Concat", infer_plain_concat, 0, 4},
    {"Expand", infer_expand},
    {"Tile", infer_tile, 0, 6},
    {"Pad", infer_pad, 0, 2},
    {"DepthToSpace", infer_depth_to_space},
    {"SpaceToDepth", infer_space_to_depth},
});

}  // namespace

Rules layout_rules() { return kLayoutRules; }

// Sizes add along the axis; all others must agree. One part whose rank is known gives the rank.
void infer_concat(Op& op, const std::vector<size_t>& parts) {
  const auto ranked = std::ranges::find_if(parts, [&](size_t i) { return op.input(i).shape.has_value(); });
  if (ranked == parts.end()) return;
  Shape shape = op.shape(*ranked);
  const size_t axis = checked_axis(op.integer("axis", 0), shape.size());
  std::vector<Shape> shapes;
  Dim length = 0;
  bool has_contents = false;
  for (const size_t part : parts) {
    const Shape& next = shapes.emplace_back(op.input(part).shape.value_or(Shape(shape.size())));
    if (next.size() != shape.size())
      fail<InvalidNode>("it cannot join {} with {}: their ranks differ", to_text(shape), to_text(next));
    length = length + next[axis];
    has_contents |= op.input(part).contents != nullptr;
  }

  for (size_t d = 0; d < shape.size(); ++d) shape[d] = d == axis ? length : shared_size(op, shapes, d);
  op.output().element = op.input(*ranked).element;
  op.output().shape = std::move(shape);
  if (!has_contents || !op.node().is("Concat")) return;
  std::vector<SmallTensor> small;
  small.reserve(parts.size());
  for (const size_t part : parts) small.push_back(need(SmallTensor::of(op.input(part))));
  const auto is_empty = [](const SmallTensor& part) { return part.elements.empty(); };
  if (small.front().dims.size() > 1 && std::ranges::any_of(small, is_empty)) return;  // it may not fit
  op.output().set_contents(concatenate(small, axis));
}

}  // namespace onnxsplit
