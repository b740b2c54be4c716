#pragma once

#include <optional>
#include <string>

#include "model/model.h"

namespace onnxsplit {

/// The positions from `begin` up to `end` along an axis.
struct AxisRange {
  size_t axis = 0;
  int64_t begin = 0;
  int64_t end = 0;

  auto operator<=>(const AxisRange&) const = default;
};

/// The tensor of an initializer that no caller can override, or of a Constant node. Else null.
const TensorProto* stored_tensor(const Model& model, ValueId id);

/// The bits from one position along an axis to the next.
int64_t stride_bits(const TensorProto& tensor, size_t axis);

/// Whether `slice_tensor` can give this range: elements narrower than a byte must not part inside one.
bool can_slice(const WeightStore& store, const TensorProto& tensor, const AxisRange& range);

/// A part of a tensor, with no name. A large one stays on disk.
TensorProto slice_tensor(WeightStore& store, const TensorProto& tensor, const AxisRange& range);

}  // namespace onnxsplit
