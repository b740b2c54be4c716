#pragma once

#include <span>

#include "model/flow.h"
#include "shapes/type.h"

// How ONNX Runtime holds tensors and weights on a CPU. docs/performance.md has the measurements.
//
// It keeps a second copy of a convolution's weights, of int4 scales, of a matrix that is reshaped or
// transposed first, and of a table that is also the head. While it loads, it holds the largest product's
// weights once more. Reshapes and activations work in place, and a convolution adds onto its residual and
// pads its channels to 16. A fused attention holds its scores, and a Where two more copies of its result.
namespace onnxsplit {

/// What the arena takes for a tensor. It never joins its regions, so what is freed serves only in part.
inline uint64_t in_arena(uint64_t bytes) { return bytes + (bytes / 5 * 3); }

/// Adds the session's own structures, and the kernels' code.
uint64_t with_session(uint64_t bytes);

/// How many more tensors like its first output a node holds while it runs.
int scratch_copies(const Node& node);

/// By value: a convolution makes it, and is fused with its only reader, so it is never stored.
std::vector<bool> find_fused_values(const Graph& graph);

/// By value: how much larger it is kept than it is. Convolutions, and what follows them, work on blocks of
/// channels.
std::vector<double> find_padding(const Graph& graph, std::span<const Type> types);

/// The input whose buffer a node takes for its output if nothing else needs that, or kNone.
ValueId overwritten_input(const Graph& graph, const std::vector<bool>& is_fused, const Node& node);

/// The forms in which a node has a weight in memory.
struct WeightForms {
  bool as_stored = true;
  bool packed = false;  ///< copied into a kernel's own layout
};

WeightForms forms_of(const Graph& graph, const Node& reader, const Weight& weight);

}  // namespace onnxsplit
