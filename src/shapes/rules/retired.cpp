// The experimental ops that ONNX has dropped, and that ONNX Runtime still runs before opset 10. Models that
// were converted from Core ML or for WinML have them.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

// `border` is left, top, right, bottom. A `scale` is the height and the width to keep.
void infer_crop(Op& op) {
  const Shape& image = op.shape(0, 4);
  const std::vector<int64_t> border = op.integer_list("border");
  const std::vector<int64_t> kept = op.integer_list("scale");
  if (border.size() != 4 || (!kept.empty() && kept.size() != 2))
    fail<InvalidNode>("it needs 4 borders, and a scale of 2 sizes or none");

  const Dim height = kept.empty() ? image[2] - border[1] - border[3] : kept[0];
  const Dim width = kept.empty() ? image[3] - border[0] - border[2] : kept[1];
  op.output().shape = {image[0], image[1], height, width};
}

void infer_dynamic_slice(Op& op) {
  constexpr int kSliceTakesInputsSince = 10;
  find_rule("", "Slice", kSliceTakesInputsSince)->infer(op);
}

constexpr auto kRetiredRules = std::to_array<Rule>({
    {"Affine ImageScaler ParametricSoftplus Scale ScaledTanh", infer_same_shape},
    {"Crop", infer_crop},
    {"DynamicSlice", infer_dynamic_slice},
});

}  // namespace

Rules retired_rules() { return kRetiredRules; }

}  // namespace onnxsplit
