// ONNX Runtime's convolutions and pools, which may have their channels last, or in blocks. A model that a
// session saves at the default level of optimization has the blocked ones, in com.microsoft.nchwc.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

bool has_channels_last(const Op& op) {
  return op.integer("channels_last", 0) != 0 || op.node().op.starts_with("Nhwc");
}

Shape to_channels_first(Shape shape) {
  std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Shape image_of(const Op& op) {
  return has_channels_last(op) ? to_channels_first(op.shape(0, 3)) : op.shape(0, 3);
}

void set_image(Op& op, Shape shape) {
  if (has_channels_last(op)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  op.output().shape = std::move(shape);
}

template <size_t kWeights>
void infer_contrib_conv(Op& op) {
  set_image(op, conv_shape(op, image_of(op), op.shape(kWeights, 3)));
}

// This one alone has its weights' channels last too.
void infer_nhwc_conv(Op& op) {
  set_image(op, conv_shape(op, image_of(op), to_channels_first(op.shape(1, 3))));
}

void infer_contrib_pool(Op& op) { set_image(op, pool_shape(op, image_of(op))); }

void infer_global_pool(Op& op) {
  Shape shape = image_of(op);
  std::fill(shape.begin() + 2, shape.end(), 1);
  set_image(op, std::move(shape));
}

// Channels are padded to whole blocks, whose size depends on the processor that runs the model.
void infer_reorder_input(Op& op) {
  constexpr int64_t kLargestBlock = 16;
  Shape shape = image_of(op);
  if (floor_mod(shape[1], kLargestBlock) != 0) shape[1] = Dim();
  op.output().shape = std::move(shape);
}

void infer_reorder_output(Op& op) {
  Shape shape = op.shape(0, 3);
  shape[1] = op.positive("channels");
  set_image(op, std::move(shape));
}

void infer_blocked_upsample(Op& op) {
  Shape shape = op.shape(0);
  const std::vector<int64_t> scales = op.integer_list("scales");
  if (scales.size() != shape.size())
    fail<InvalidNode>("it has {} scales for {}", scales.size(), to_text(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * scales[axis];
  op.output().shape = std::move(shape);
}

constexpr auto kContribSpatialRules = std::to_array<Rule>({
    {"FusedConv NhwcFusedConv", infer_contrib_conv<1>},
    {"NhwcConv", infer_nhwc_conv},
    {.ops = "QLinearConv", .infer = infer_contrib_conv<3>, .typed_by = 7},
    {"QLinearAveragePool NhwcMaxPool", infer_contrib_pool},
    {"QLinearGlobalAveragePool", infer_global_pool},
});

constexpr auto kBlockedRules = std::to_array<Rule>({
    {"ReorderInput", infer_reorder_input},
    {"ReorderOutput", infer_reorder_output},
    {"Conv", infer_contrib_conv<1>},
    {"MaxPool AveragePool", infer_contrib_pool},
    {"GlobalMaxPool GlobalAveragePool", infer_global_pool},
    {"Upsample", infer_blocked_upsample},
});

}  // namespace

Rules contrib_spatial_rules() { return kContribSpatialRules; }

Rules blocked_rules() { return kBlockedRules; }

}  // namespace onnxsplit
