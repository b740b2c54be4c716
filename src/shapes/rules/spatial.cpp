// Convolution, pooling and resizing.
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

/// How a kernel moves along one spatial axis.
struct Sweep {
  Dim extent;  ///< of the kernel, with its dilation
  Dim stride;
  Dim pad_before;
  Dim pad_after;
};

Shape per_axis(const Op& op, std::string_view name, size_t count, int64_t otherwise) {
  const std::vector<int64_t> values = op.integer_list(name);
  if (values.empty()) return Shape(count, otherwise);
  if (values.size() != count)
    fail<InvalidNode>("it has {} {} where {} are needed", values.size(), name, count);
  return {values.begin(), values.end()};
}

std::vector<Sweep> sweeps_of(const Op& op, const Shape& input, const Shape& weights) {
  if (input.size() < 3) fail<InvalidNode>("its input {} has no spatial axis", to_text(input));
  const size_t count = input.size() - 2;
  if (!weights.empty() && weights.size() != input.size())
    fail<InvalidNode>("the weights {} do not fit the input {}", to_text(weights), to_text(input));
  const Shape kernel = weights.empty() || op.attribute("kernel_shape") != nullptr
                           ? per_axis(op, "kernel_shape", count, 1)
                           : Shape(weights.begin() + 2, weights.end());
  const Shape strides = per_axis(op, "strides", count, 1);
  const Shape dilations = per_axis(op, "dilations", count, 1);
  const Shape pads =
      op.text("auto_pad", "") == "VALID" ? Shape(2 * count, 0) : per_axis(op, "pads", 2 * count, 0);
  std::vector<Sweep> sweeps(count);
  for (size_t i = 0; i < count; ++i)
    sweeps[i] = {(kernel[i] - 1) * dilations[i] + 1, strides[i], pads[i], pads[count + i]};
  return sweeps;
}

bool pads_to_same(const Op& op) { return op.text("auto_pad", "").starts_with("SAME"); }

/// How far the kernel can move.
Dim room_to_sweep(const Dim& size, const Sweep& sweep) {
  return size + sweep.pad_before + sweep.pad_after - sweep.extent;
}

Dim conv_size(const Op& op, const Dim& size, const Sweep& sweep) {
  const Dim swept = pads_to_same(op) ? ceil_div(size, sweep.stride)
                                     : floor_div(room_to_sweep(size, sweep), sweep.stride) + 1;
  if (surely_at_most(swept, 0))
    fail<InvalidNode>("its kernel of {} does not fit an axis of {}", sweep.extent.text(), size.text());
  return op.host().require_positive(swept);
}

Dim pool_size(const Op& op, const Dim& size, const Sweep& sweep) {
  constexpr int kOnnxDropsLastWindow = 22;
  const bool rounds_up = op.integer("ceil_mode", 0) != 0;
  const Dim room = room_to_sweep(size, sweep);
  if (pads_to_same(op)) {
    const Dim same = ceil_div(size, sweep.stride);
    const bool leaves_a_rest = surely_at_most((same - 1) * sweep.stride + sweep.extent + 1, size);
    return rounds_up && same.constant() && leaves_a_rest ? op.host().misinferred(same) : same;
  }
  // Runtimes disagree on a kernel that is larger than its input.
  if (surely_at_most(room, -1) || (op.host().is_proving() && !surely_at_most(0, room))) return {};
  if (!rounds_up) return op.host().require_positive(floor_div(room, sweep.stride) + 1);

  // A last window that would start in the padding is dropped.
  const Dim windows = ceil_div(room, sweep.stride) + 1;
  const Dim kept = min(windows - 1, floor_div(size + sweep.pad_before - 1, sweep.stride)) + 1;
  if (kept.constant() && kept != windows && op.opset() < kOnnxDropsLastWindow)
    return op.host().misinferred(kept);
  return op.host().is_proving() ? kept : op.host().require_positive(kept);
}

Shape swept_shape(const Op& op, const Shape& input, const Shape& weights) {
  const std::vector<Sweep> sweeps = sweeps_of(op, input, weights);
  Shape shape = {input[0], weights.empty() ? input[1] : weights[0]};
  const auto swept_size = weights.empty() ? pool_size : conv_size;
  for (size_t i = 0; i < sweeps.size(); ++i) shape.push_back(swept_size(op, input[i + 2], sweeps[i]));
  return shape;
}

/// The weights give the rank where the input does not.
template <size_t kWeights>
void infer_conv(Op& op) {
  if (op.node().is("ConvInteger")) op.output().element = TensorProto::INT32;
  const Shape& weights = op.shape(kWeights, 3);
  op.output().shape = conv_shape(op, op.input(0).shape.value_or(Shape(weights.size())), weights);
}

void infer_conv_transpose(Op& op) {
  const Shape& weights = op.shape(1, 3);
  const Shape input = op.input(0).shape.value_or(Shape(weights.size()));
  const std::vector<Sweep> sweeps = sweeps_of(op, input, weights);
  const Shape extra = per_axis(op, "output_padding", sweeps.size(), 0);
  const std::vector<int64_t> listed = op.integer_list("output_shape");
  Shape shape = {input[0], weights[1] * op.integer("group", 1)};
  for (size_t i = 0; i < sweeps.size(); ++i) {
    const Sweep& sweep = sweeps[i];
    const Dim unpadded = sweep.stride * (input[i + 2] - 1) + extra[i] + sweep.extent;
    if (listed.size() >= sweeps.size())
      shape.emplace_back(listed[listed.size() - sweeps.size() + i]);
    else if (!pads_to_same(op))
      shape.push_back(unpadded - sweep.pad_before - sweep.pad_after);
    else  // runtimes disagree where "same" would need negative padding
      shape.push_back(surely_at_most(input[i + 2] * sweep.stride, unpadded) ? input[i + 2] * sweep.stride
                                                                            : Dim());
  }
  op.output().shape = std::move(shape);
}

void infer_pool(Op& op) {
  op.output(1).element = TensorProto::INT64;
  const Shape input = op.input(0).shape.value_or(Shape(op.integer_list("kernel_shape").size() + 2));
  op.output(0).shape = op.output(1).shape = pool_shape(op, input);
}

void infer_max_unpool(Op& op) {
  Shape shape = op.shape(0);
  const std::vector<Sweep> sweeps = sweeps_of(op, shape, {});
  for (size_t i = 0; i < sweeps.size(); ++i)
    shape[i + 2] =
        (shape[i + 2] - 1) * sweeps[i].stride + sweeps[i].extent - sweeps[i].pad_before - sweeps[i].pad_after;
  op.output().shape = op.has_input(2) ? op.integers(2).value_or(Shape(shape.size())) : shape;
}

/// floor(size * scale), which runtimes compute in floats.
Dim scaled_size(const Op& op, const Dim& size, const Element& scale) {
  if (const auto fixed = size.constant(); fixed && scale.number) {
    const float scaled = static_cast<float>(*fixed) * static_cast<float>(*scale.number);
    if (std::isnan(scaled) || scaled < 0 || scaled >= 1e18F) return {};
    const auto result = static_cast<int64_t>(scaled);
    // ONNX's own inference multiplies doubles, so 80 * 0.7f is 55 there and 56 here.
    const bool is_agreed = result == static_cast<int64_t>(static_cast<double>(*fixed) * *scale.number);
    return is_agreed ? Dim(result) : op.host().misinferred(result);
  }
  // A power of two only moves the point. Another scale may round a long axis.
  const auto numerator = static_cast<uint64_t>(scale.value.constant().value_or(0));
  if (op.host().is_proving() && !std::has_single_bit(numerator)) return {};
  return scale.is_exact() ? floor_div(size * scale.value, scale.divisor) : Dim();
}

Elements resize_scales(const Op& op, size_t count) {
  Elements scales;
  if (const auto* listed = op.attribute("scales"))
    for (const float scale : listed->floats()) scales.push_back(Element::of_number(scale));
  if (const auto& contents = op.input(op.opset() < 11 ? 1 : 2).contents) scales = *contents;
  // ONNX scales the cropped region, and ONNX Runtime the whole.
  const bool crops = op.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  return scales.size() == count && !crops ? scales : Elements(count);
}

/// With a kept aspect ratio, one scale serves all the axes.
Shape keep_aspect_ratio(const Shape& from, const Shape& limits, bool not_larger) {
  const auto sizes = constants_of(from);
  const auto wanted = constants_of(limits);
  Shape result(from.size());
  if (!sizes || !wanted || from.empty() || std::ranges::min(*sizes) == 0) return result;
  std::vector<float> scales(from.size());
  for (size_t i = 0; i < from.size(); ++i)
    scales[i] = static_cast<float>((*wanted)[i]) / static_cast<float>((*sizes)[i]);
  const float scale = not_larger ? std::ranges::min(scales) : std::ranges::max(scales);
  for (size_t i = 0; i < from.size(); ++i) result[i] = std::llround(scale * static_cast<float>((*sizes)[i]));
  return result;
}

void infer_resize(Op& op) {
  Shape shape = op.shape(0);
  std::vector<int64_t> axes = op.integer_list("axes");
  if (axes.empty()) {
    axes.resize(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(shape[checked_axis(axis, shape.size())]);
  if (op.has_input(3) && op.input(3).static_count() != 0) {
    const Shape wanted = op.integers(3).value_or(Shape(axes.size()));
    if (wanted.size() != axes.size())
      fail<InvalidNode>("it has {} sizes for {} axes", wanted.size(), axes.size());
    const std::string_view policy = op.text("keep_aspect_ratio_policy", "stretch");
    sizes = policy == "stretch" ? wanted : keep_aspect_ratio(sizes, wanted, policy == "not_larger");
  } else {
    const Elements scales = resize_scales(op, axes.size());
    for (size_t i = 0; i < axes.size(); ++i) sizes[i] = scaled_size(op, sizes[i], scales[i]);
  }
  for (size_t i = 0; i < axes.size(); ++i) shape[checked_axis(axes[i], shape.size())] = sizes[i];
  op.output().shape = std::move(shape);
}

void infer_col2im(Op& op) {
  const Shape& input = op.shape(0, 3);
  Shape shape = need(op.integers(1));
  shape.insert(shape.begin(), {input[0], floor_div(input[1], product(need(op.integers(2))))});
  op.output().shape = std::move(shape);
}

// From [N, C, spatial...] to [N, spatial..., the number of spatial axes].
void infer_affine_grid(Op& op) {
  Shape shape = need(op.integers(1));
  if (shape.size() < 4) fail<InvalidNode>("its size {} is not that of an image", to_text(shape));
  shape.erase(shape.begin() + 1);
  shape.emplace_back(std::ssize(shape) - 1);
  op.output().shape = std::move(shape);
}

constexpr auto kSpatialRules = std::to_array<Rule>({
    {"Conv ConvInteger DeformConv", infer_conv<1>},
    {"QLinearConv", infer_conv<3>, 7},
    {"ConvTranspose", infer_conv_transpose},
    {"MaxPool AveragePool LpPool", infer_pool},
    {"MaxUnpool", infer_max_unpool},
    {"Resize Upsample", infer_resize, 0, 7},
    {"Col2Im", infer_col2im},
    {"AffineGrid", infer_affine_grid},
});

}  // namespace

Rules spatial_rules() { return kSpatialRules; }

Shape conv_shape(const Op& op, const Shape& input, const Shape& weights) {
  Shape shape = swept_shape(op, input, weights);
  op.host().note_equal(input[1], weights[1] * op.integer("group", 1));
  return shape;
}

Shape pool_shape(const Op& op, const Shape& input) {
  // With dilations, ONNX Runtime pads for "same" as if there were none.
  const std::vector<int64_t> dilations = op.integer_list("dilations");
  Shape shape = swept_shape(op, input, {});
  if (pads_to_same(op) && std::ranges::any_of(dilations, [](int64_t dilation) { return dilation != 1; }))
    std::fill(shape.begin() + 2, shape.end(), Dim());
  return shape;
}

}  // namespace onnxsplit
