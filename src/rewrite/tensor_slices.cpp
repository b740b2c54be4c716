#include "rewrite/tensor_slices.h"

#include <functional>
#include <numeric>

#include "model/held_bytes.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

/// A range of an axis is one run of bytes for each position of the axes before it.
struct SliceBytes {
  Runs runs;
  uint64_t count = 0;
};

std::optional<SliceBytes> bytes_of_slice(const TensorProto& tensor, const AxisRange& range) {
  const auto& dims = tensor.dims();
  const auto axis = static_cast<int>(range.axis);
  const uint64_t count = std::accumulate(dims.begin(), dims.begin() + axis, uint64_t{1}, std::multiplies());
  const uint64_t bits = stride_bits(tensor, range.axis);
  if (count == 0 || bits == 0 || range.begin >= range.end) return std::nullopt;

  const auto fills_bytes = [&](int64_t positions) { return positions * bits % 8 == 0; };
  const bool is_tail = count == 1 && range.end == dims[axis];
  if (!fills_bytes(range.begin) ||
      !(is_tail || (fills_bytes(range.end) && (count == 1 || fills_bytes(dims[axis])))))
    return std::nullopt;

  const auto bytes = [&](int64_t positions) { return ((positions * bits) + 7) / 8; };
  return SliceBytes{.runs = {.first = bytes(range.begin),
                             .length = bytes(range.end - range.begin),
                             .stride = bytes(dims[axis])},
                    .count = count};
}

}  // namespace

const TensorProto* stored_tensor(const Model& model, ValueId id) {
  const Value& value = model.graph.values[id];
  if (value.producer == kNone) return model.is_input(id) ? nullptr : value.initializer;

  const Node& node = model.graph.nodes[value.producer];
  const onnx::AttributeProto* attribute = node.is("Constant") ? node.attribute("value") : nullptr;
  return attribute != nullptr && attribute->has_t() ? &attribute->t() : nullptr;
}

int64_t stride_bits(const TensorProto& tensor, size_t axis) {
  return std::accumulate(tensor.dims().begin() + static_cast<int>(axis) + 1, tensor.dims().end(),
                         int64_t{element_bits(tensor.data_type())}, std::multiplies());
}

bool can_slice(const WeightStore& store, const TensorProto& tensor, const AxisRange& range) {
  const std::optional<SliceBytes> bytes = bytes_of_slice(tensor, range);
  const Payload* payload = store.payload_of(tensor);
  return bytes && (payload == nullptr || slice_payload(*payload, bytes->runs, bytes->count));
}

TensorProto slice_tensor(WeightStore& store, const TensorProto& tensor, const AxisRange& range) {
  TensorProto slice;
  slice.set_data_type(tensor.data_type());
  *slice.mutable_dims() = tensor.dims();
  slice.set_dims(static_cast<int>(range.axis), range.end - range.begin);

  // NOLINTBEGIN(bugprone-unchecked-optional-access): callers ask can_slice first
  const auto [runs, count] = bytes_of_slice(tensor, range).value();
  if (const Payload* whole = store.payload_of(tensor)) {
    const Payload payload = slice_payload(*whole, runs, count).value();
    if (payload.bytes < kMinPayloadBytes)
      slice.set_raw_data(read_payload(payload));
    else
      store.attach(slice, payload);
    return slice;
  }
  // NOLINTEND(bugprone-unchecked-optional-access)

  const std::string held = held_bytes(tensor);
  for (uint64_t run = 0; run < count; ++run)
    slice.mutable_raw_data()->append(held, runs.first + (run * runs.stride), runs.length);
  return slice;
}

}  // namespace onnxsplit
