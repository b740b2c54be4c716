#pragma once

#include <optional>
#include <span>

#include "model/graph.h"
#include "shapes/type.h"

namespace onnxsplit {

struct OpCost {
  double flops = 0;          ///< of its products; a multiply-add is 2
  double scratch_bytes = 0;  ///< what it holds while it runs, beside its inputs and outputs
};

/// Whether an op multiplies matrices or the like, as convolutions and attention do. No other has flops.
bool is_product(const Node& node);

/// The cost of a product, from the `types` of its graph's values. Nothing if we have no formula for the op,
/// or an operand's rank is unknown. An unknown size counts as kNominalSize.
std::optional<OpCost> product_cost(const Node& node, std::span<const Type> types);

}  // namespace onnxsplit
