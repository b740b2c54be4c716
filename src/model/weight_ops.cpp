#include "model/weight_ops.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

namespace onnxsplit {
namespace {

struct WeightOpForm {
  std::string_view domain;
  std::string_view op;
  size_t most_inputs = 0;
  std::string_view attributes;
};

constexpr std::string_view kOnnx;
constexpr std::string_view kMicrosoft = "com.microsoft";
constexpr std::string_view kWindow = "auto_pad dilations group kernel_shape pads strides";

constexpr auto kWeightOpForms = std::to_array<WeightOpForm>({
    // What reads a weight.
    {kOnnx, "Gather", 2, "axis"},
    {kOnnx, "MatMul", 2, ""},
    {kOnnx, "Gemm", 3, "alpha beta broadcast transA transB"},
    {kOnnx, "MatMulInteger", 4, ""},
    {kOnnx, "QLinearMatMul", 8, ""},
    {kOnnx, "Conv", 3, kWindow},
    {kOnnx, "ConvInteger", 4, kWindow},
    {kOnnx, "QLinearConv", 9, kWindow},
    {kMicrosoft, "QLinearConv", 9, "auto_pad channels_last dilations group kernel_shape pads strides"},
    {kMicrosoft, "GatherBlockQuantized", 4, "bits block_size gather_axis quantize_axis"},
    {kMicrosoft, "DynamicQuantizeMatMul", 5, ""},
    {kMicrosoft, "MatMulIntegerToFloat", 7, ""},
    {kMicrosoft, "MatMulNBits", 6, "K N accuracy_level bits block_size"},

    // What lies between a weight and its reader.
    {kOnnx, "Identity", 1, ""},
    {kOnnx, "Cast", 1, "round_mode saturate to"},
    {kOnnx, "Transpose", 1, "perm"},
    {kOnnx, "Reshape", 2, "allowzero shape"},
    {kOnnx, "QuantizeLinear", 3, "axis block_size output_dtype precision saturate"},
    {kOnnx, "DequantizeLinear", 3, "axis block_size output_dtype"},
    {kMicrosoft, "QuantizeLinear", 3, "axis"},
    {kMicrosoft, "DequantizeLinear", 3, "axis"},

    // What lies between a product and the node that quantizes it.
    {kOnnx, "Add", 2, ""},
    {kOnnx, "Relu", 1, ""},
    {kOnnx, "Clip", 3, "max min"},
});

const WeightOpForm* find_weight_op(std::string_view domain, std::string_view op) {
  const auto* found = std::ranges::find_if(
      kWeightOpForms, [&](const WeightOpForm& form) { return form.op == op && form.domain == domain; });
  return found == kWeightOpForms.end() ? nullptr : found;
}

}  // namespace

bool is_known_weight_op(std::string_view domain, std::string_view op, size_t inputs) {
  const WeightOpForm* form = find_weight_op(domain, op);
  return form != nullptr && inputs <= form->most_inputs;
}

bool is_known_weight_attribute(std::string_view domain, std::string_view op, std::string_view attribute,
                               int64_t integer) {
  const WeightOpForm* form = find_weight_op(domain, op);
  if (form == nullptr) return false;
  if (op == "MatMulNBits" && attribute == "weight_prepacked") return integer == 0;
  const auto names = absl::StrSplit(form->attributes, ' ', absl::SkipEmpty());
  return std::find(names.begin(), names.end(), attribute) != names.end();
}

}  // namespace onnxsplit
