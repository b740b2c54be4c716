// Ops that give the same elements another shape, or join and repeat them.
#include <array>
#include <numeric>

#include "shapes/contents.h"
#include "shapes/rules/rules.h"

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

/// The size that makes `target` hold as many elements as `input`.
Dim remaining_size(Shape input, const Shape& target, size_t open) {
  Dim divisor = 1;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (axis == open) continue;
    // Cancelling equal sizes first keeps the products small.
    const auto same = std::ranges::find(input, target[axis]);
    if (same != input.end() && target[axis] != 0)
      input.erase(same);
    else
      divisor = divisor * target[axis];
  }
  return floor_div(product(input), divisor);
}

void infer_reshape(Op& op) {
  Shape target = need(op.integers(1));
  const std::optional<Shape>& input = op.input(0).shape;
  const auto inferred = std::ranges::count(target, Dim(-1));
  if (inferred > 1) fail<InvalidNode>("its shape {} has more than one -1", to_text(target));
  std::vector<size_t> open;  // the entries that are, or may be, -1
  for (size_t axis = 0; axis < target.size(); ++axis) {
    Dim& dim = target[axis];
    if (dim == 0 && op.integer("allowzero", 0) == 0)
      dim = input ? op.shape(0, axis + 1)[axis] : Dim();
    else if (dim == -1 || (inferred == 0 && !dim.constant() && !surely_at_most(0, dim)))
      open.push_back(axis);
  }
  for (const size_t axis : open)
    target[axis] = input && open.size() == 1 ? remaining_size(*input, target, axis) : Dim();
  if (const auto count = op.input(0).static_count();
      count && constants_of(target) && product(target) != *count)
    fail<InvalidNode>("{} cannot be reshaped to {}", to_text(op.shape(0)), to_text(need(op.integers(1))));
  relabel(op, std::move(target));
}

void infer_flatten(Op& op) {
  op.output().shape = Shape(2);
  const Shape& input = op.shape(0);
  const int64_t listed = op.integer("axis", 1);
  const size_t axis = checked_axis(listed, input.size() + (listed < 0 ? 0 : 1));
  relabel(op, {product(input, 0, axis), product(input, axis)});
}

void infer_squeeze(Op& op) {
  const Shape& input = op.shape(0);
  const Shape axes = need(op.list("axes", 1));
  if (!constants_of(axes) && axes.size() <= input.size())
    op.output().shape = Shape(input.size() - axes.size());
  std::vector<bool> dropped(input.size());
  for (const int64_t listed : need(constants_of(axes))) {
    const size_t axis = checked_axis(listed, input.size());
    dropped[axis] = op.unify(1, input[axis]) == 1;
  }
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (axes.empty()) dropped[axis] = need(is_equal(input[axis], 1).constant()) == 1;
    if (!dropped[axis]) shape.push_back(input[axis]);
  }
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
  op.output().shape = broadcast(op.shape(0), target);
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
  shape[axis] = 0;
  bool has_contents = false;
  for (const size_t part : parts) {
    const Shape next = op.input(part).shape.value_or(Shape(shape.size()));
    if (next.size() != shape.size())
      fail<InvalidNode>("it cannot join {} with {}: their ranks differ", to_text(op.shape(*ranked)),
                        to_text(next));
    for (size_t d = 0; d < shape.size(); ++d)
      shape[d] = d == axis ? shape[d] + next[d] : op.unify(shape[d], next[d]);
    has_contents |= op.input(part).contents != nullptr;
  }
  op.output().element = op.input(*ranked).element;
  op.output().shape = std::move(shape);
  if (!has_contents || !op.node().is("Concat")) return;
  std::vector<SmallTensor> small;
  small.reserve(parts.size());
  for (const size_t part : parts) small.push_back(need(SmallTensor::of(op.input(part))));
  op.output().set_contents(concatenate(small, axis));
}

}  // namespace onnxsplit
