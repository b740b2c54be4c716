// Ops that take parts of a tensor.
#include <array>
#include <numeric>
#include <set>

#include "shapes/contents.h"
#include "shapes/element_math.h"
#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

std::vector<int64_t> positions(int64_t start, int64_t count, int64_t step) {
  std::vector<int64_t> taken(count);
  for (int64_t i = 0; i < count; ++i) taken[i] = start + (i * step);
  return taken;
}

/// Exporters write "to the end" as the largest int32 or int64.
bool is_far_right(const Dim& index) { return index.constant().value_or(0) >= INT32_MAX; }
bool is_far_left(const Dim& index) { return index.constant().value_or(0) <= -INT32_MAX; }

/// An index as counted from the start, not yet clamped.
Dim from_start(const Dim& index, const Dim& size) {
  if (is_far_right(index) && surely_at_most(size.constant().value_or(0), index)) return size;
  if (is_far_left(index) && surely_at_most(size.constant().value_or(0), -(index + 1))) return -1;
  return index + size * is_less(index, 0);
}

struct Window {
  Dim start;
  Dim count;
};

Window slice_window(const Dim& size, const Dim& start_index, const Dim& end_index, int64_t step) {
  const Dim start = from_start(start_index, size);
  const Dim end = from_start(end_index, size);
  if (step > 0) {
    // min(end, size) - max(start, 0), as one min, which simplifies further.
    const Dim stop = min(end, size);
    const Dim span = surely_at_most(0, start) ? stop - start : min(stop, min(end - start, size - start));
    return {.start = max(start, 0), .count = max(0, ceil_div(span, step))};
  }
  if (is_far_right(end_index)) return {};  // ONNX takes nothing here, and ONNX Runtime everything
  const Dim first = min(max(start, 0), size - 1);
  return {.start = first, .count = max(0, ceil_div(first - max(end, -1), -Dim(step)))};
}

void infer_slice(Op& op) {
  Shape shape = op.shape(0);
  op.output().shape = Shape(shape.size());
  std::vector<int64_t> axes = need(constants_of(need(op.list("axes", 3))));
  if (axes.empty()) axes = positions(0, std::ssize(need(op.list("starts", 1))), 1);
  const Shape starts = op.list("starts", 1).value_or(Shape(axes.size()));
  const Shape ends = op.list("ends", 2).value_or(Shape(axes.size()));
  const Shape steps = op.has_input(4) ? op.integers(4).value_or(Shape(axes.size())) : Shape(axes.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size())
    fail<InvalidNode>("it has {} starts, {} ends and {} steps for {} axes", starts.size(), ends.size(),
                      steps.size(), axes.size());
  std::optional<SmallTensor> small = op.input(0).contents ? SmallTensor::of(op.input(0)) : std::nullopt;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) fail<InvalidNode>("it has a step of 0");
    const size_t axis = checked_axis(axes[i], shape.size());
    const int64_t step = std::clamp<int64_t>(steps[i].constant().value_or(0), -INT32_MAX, INT32_MAX);
    const Window window = step != 0 ? slice_window(shape[axis], starts[i], ends[i], step) : Window{};
    shape[axis] = window.count;
    const auto place = constants_of({window.start, window.count});
    small = small && place ? std::optional(small->take(axis, positions((*place)[0], (*place)[1], step)))
                           : std::nullopt;
  }
  op.output().shape = std::move(shape);
  if (small) op.output().set_contents(std::move(small->elements));
}

/// The elements of input 1, as counted from the start of an axis.
std::vector<int64_t> indices_into(const Op& op, int64_t size) {
  std::vector<int64_t> indices = need(constants_of(need(op.integers(1))));
  for (int64_t& index : indices) {
    if (index < -size || index >= size)
      fail<InvalidNode>("the index {} is out of range for the size {}", index, size);
    if (index < 0) index += size;
  }
  return indices;
}

void infer_gather(Op& op) {
  const Shape& data = op.shape(0, 1);
  const size_t axis = checked_axis(op.integer("axis", 0), data.size());
  op.output().shape = gather_shape(data, op.shape(1), axis);
  if (data[axis] == 0 && surely_at_most(1, product(op.shape(1))))
    fail<InvalidNode>("it gathers from the empty axis {} of {}", axis, to_text(data));
  if (!op.input(0).contents || !op.input(1).contents) return;
  const SmallTensor small = need(SmallTensor::of(op.input(0)));
  op.output().set_contents(small.take(axis, indices_into(op, small.dims[axis])).elements);
}

void infer_gather_elements(Op& op) {
  op.output().shape = op.input(1).shape;
  if (op.shape(0).size() == 1) infer_gather(op);
}

/// Exporters write to a list of sizes in this way.
void infer_scatter(Op& op) {
  infer_same_shape(op);
  const auto& updates = op.input(2).contents;
  if (op.shape(0).size() != 1 || !op.input(0).contents || !updates || op.text("reduction", "none") != "none")
    return;

  Elements elements = *op.input(0).contents;
  const std::vector<int64_t> indices = indices_into(op, std::ssize(elements));
  if (indices.size() != updates->size() || std::set(indices.begin(), indices.end()).size() != indices.size())
    return;
  for (size_t i = 0; i < indices.size(); ++i) elements[indices[i]] = (*updates)[i];
  op.output().set_contents(std::move(elements));
}

// ONNX's inference reads out of bounds where batch_dims or the indices' last size is out of range.
void infer_gather_nd(Op& op) {
  const Shape& data = op.shape(0, 1);
  Shape shape = op.shape(1, 1);
  const int64_t batch = op.integer("batch_dims", 0);
  const int64_t depth = need(shape.back().constant());
  if (batch < 0 || depth > std::ssize(data) - batch)
    fail<InvalidNode>("with batch_dims={}, the indices {} do not fit {}", batch, to_text(shape),
                      to_text(data));
  shape.pop_back();
  shape.insert(shape.end(), data.begin() + batch + depth, data.end());
  op.output().shape = std::move(shape);
}

Shape listed_sizes(const Op& op, const Dim& size) {
  const Shape sizes = op.list("split", 1).value_or(Shape(op.output_count()));
  if (sizes.size() != op.output_count())
    fail<InvalidNode>("it has the {} sizes {} for {} outputs", sizes.size(), to_text(sizes),
                      op.output_count());
  if (std::ranges::any_of(sizes, [](const Dim& part) { return surely_at_most(part, -1); }))
    fail<InvalidNode>("its sizes {} hold a negative one", to_text(sizes));
  const Dim total = std::accumulate(sizes.begin(), sizes.end(), Dim(0));
  if ((total - size).constant().value_or(0) != 0)
    fail<InvalidNode>("its sizes {} add up to {}, but the axis has {}", to_text(sizes), total.text(),
                      size.text());
  return sizes;
}

Shape split_sizes(const Op& op, const Dim& size) {
  const auto count = static_cast<int64_t>(op.output_count());
  const bool listed =
      op.attribute("split") != nullptr || (op.has_input(1) && op.input(1).static_count() != 0);
  const bool counted = op.attribute("num_outputs") != nullptr;
  if (listed && counted)
    fail<InvalidNode>("it has both sizes and num_outputs={}", op.integer("num_outputs", 0));
  if (listed) return listed_sizes(op, size);
  if (!counted) {
    if (op.opset() >= 18) fail<InvalidNode>("it has neither sizes nor num_outputs for its {} outputs", count);
    if (floor_mod(size, count).constant().value_or(0) != 0)
      fail<InvalidNode>("the size {} does not divide into {} equal parts", size.text(), count);
    return Shape(count, floor_div(size, count));
  }
  if (op.integer("num_outputs", 0) != count)
    fail<InvalidNode>("it has num_outputs={} but {} outputs", op.integer("num_outputs", 0), count);
  Shape sizes(count, ceil_div(size, count));
  sizes.back() = size - sizes.front() * (count - 1);
  if (surely_at_most(sizes.back(), -1))
    fail<InvalidNode>("the size {} does not give {} parts of {}", size.text(), count,
                      ceil_div(size, count).text());
  return sizes;
}

void infer_split(Op& op) {
  Shape shape = op.shape(0, 1);
  const size_t axis = checked_axis(op.integer("axis", 0), shape.size());
  const Shape sizes = split_sizes(op, Dim(shape[axis]));
  const auto small =
      op.input(0).contents && constants_of(sizes) ? SmallTensor::of(op.input(0)) : std::nullopt;
  int64_t start = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    shape[axis] = sizes[i];
    op.output(i).shape = shape;
    if (!small) continue;
    const int64_t count = need(sizes[i].constant());
    op.output(i).set_contents(small->take(axis, positions(start, count, 1)).elements);
    start += count;
  }
}

void infer_top_k(Op& op) {
  op.output(1).element = TensorProto::INT64;
  Shape shape = op.shape(0, 1);
  shape[checked_axis(op.integer("axis", -1), shape.size())] = op.input(1).scalar();
  op.output(0).shape = op.output(1).shape = shape;
}

/// Where a tensor is not 0, counted through all its elements.
std::vector<int64_t> places_not_zero(const Type& type) {
  Shape truths;
  if (type.contents) {
    for (const Element& element : *type.contents)
      truths.push_back(convert(element, type.element, TensorProto::BOOL).value);
  } else if (type.constant == nullptr) {
    throw Undetermined();
  } else if (const auto floats = read_floats(*type.constant)) {
    for (const double number : *floats)
      truths.push_back(convert(Element::of_number(number), type.element, TensorProto::BOOL).value);
  } else {
    for (const int64_t value : need(read_integers(*type.constant))) truths.emplace_back(value);
  }

  std::vector<int64_t> places;
  for (int64_t at = 0; at < std::ssize(truths); ++at)
    if (need(truths[at].constant()) != 0) places.push_back(at);
  return places;
}

// A scalar gives [0, n] in ONNX's words and [1, n] in ONNX Runtime.
void infer_non_zero(Op& op) {
  Type& output = op.output() = {.element = TensorProto::INT64, .shape = Shape(2)};
  const Shape& input = op.shape(0);
  if (input.empty()) return;
  const bool is_filled = op.input(0).has_no_zero;
  output.shape = {std::ssize(input), is_filled ? product(input) : Dim()};

  const std::vector<int64_t> places = places_not_zero(op.input(0));
  output.shape->back() = std::ssize(places);
  Shape indices;
  for (size_t axis = 0; axis < input.size(); ++axis)
    for (const int64_t place : places)
      indices.push_back(floor_mod(floor_div(place, product(input, axis + 1)), input[axis]));
  output.set_integers(indices);
}

void infer_compress(Op& op) {
  const bool flattens = op.attribute("axis") == nullptr;
  if (flattens) op.output().shape = Shape(1);
  Shape shape = flattens ? Shape{product(op.shape(0))} : op.shape(0, 1);
  const size_t axis = checked_axis(op.integer("axis", 0), shape.size());
  const Dim size = std::exchange(shape[axis], Dim());
  op.output().shape = shape;

  const std::vector<int64_t> kept = places_not_zero(op.input(1));
  if (!kept.empty() && !surely_at_most(kept.back() + 1, size)) return;
  (*op.output().shape)[axis] = std::ssize(kept);
  if (!op.input(0).contents) return;
  SmallTensor small = need(SmallTensor::of(op.input(0)));
  if (flattens) small.dims = {std::ssize(small.elements)};
  op.output().set_contents(small.take(axis, kept).elements);
}

constexpr auto kIndexingRules = std::to_array<Rule>({
    {"Slice", infer_slice},
    {"Gather", infer_gather},
    {"GatherND", infer_gather_nd},
    {"Split", infer_split, 0, 2},
    {"TopK", infer_top_k, 0, 10},
    {"NonZero", infer_non_zero, kTypedByRule},
    {"Compress", infer_compress},
    {"GatherElements", infer_gather_elements},
    {"Scatter ScatterElements ScatterND", infer_scatter},
    {"TensorScatter", infer_same_shape},
});

}  // namespace

Rules indexing_rules() { return kIndexingRules; }

Shape gather_shape(const Shape& data, const Shape& indices, size_t axis) {
  Shape shape = data;
  shape.insert(shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis)), indices.begin(), indices.end());
  return shape;
}

}  // namespace onnxsplit
