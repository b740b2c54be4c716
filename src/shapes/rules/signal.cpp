// Fourier transforms and their windows.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

Dim unique_bins(const Dim& length) { return floor_div(length, 2) + 1; }

// [batch, frames, bins, 2]
void infer_stft(Op& op) {
  op.output().shape = {Dim(), Dim(), Dim(), 2};
  const Shape& signal = op.shape(0, 2);
  const Dim length = op.has_input(2) ? op.shape(2, 1)[0] : op.input(3).scalar();
  const Dim frames = floor_div(signal[1] - length, op.input(1).scalar()) + 1;
  op.output().shape = {signal[0], frames, op.integer("onesided", 1) != 0 ? unique_bins(length) : length, 2};
}

void infer_dft(Op& op) {
  Shape shape = op.shape(0, 2);
  op.output().shape = Shape(shape.size());
  const int64_t listed =
      op.has_input(2) ? need(op.input(2).scalar().constant()) : op.integer("axis", op.opset() < 20 ? 1 : -2);
  Dim& length = shape[checked_axis(listed, shape.size())];
  const bool onesided = op.integer("onesided", 0) != 0;
  const bool to_real = onesided && op.integer("inverse", 0) != 0;
  if (op.has_input(1))
    length = op.input(1).scalar();
  else if (to_real)
    length = (length - 1) * 2;
  if (onesided && !to_real) length = unique_bins(length);
  shape.back() = to_real ? 1 : 2;
  op.output().shape = std::move(shape);
}

void infer_window(Op& op) { op.output().shape = {op.input(0).scalar()}; }

void infer_mel_weights(Op& op) {
  op.output().shape = {unique_bins(op.input(1).scalar()), op.input(0).scalar()};
}

constexpr auto kSignalRules = std::to_array<Rule>({
    {"STFT", infer_stft},
    {"DFT", infer_dft},
    {"BlackmanWindow HammingWindow HannWindow", infer_window, kTypedByOnnx},
    {"MelWeightMatrix", infer_mel_weights, kTypedByOnnx},
});

}  // namespace

Rules signal_rules() { return kSignalRules; }

}  // namespace onnxsplit
