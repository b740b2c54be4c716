// Exporters compute a size once and use it in every layer. TensorRT and NPUs cannot take such a value as an
// input, so the reading shard computes it again. In order of preference, it does so
//
//   1. with copies of the model's own nodes, if they start from tensors that it takes anyway;
//   2. from the axes of those tensors, where inference proves them to give that size on every input;
//   3. in the same two ways from inputs of the model that it takes just for this, the smaller the better.
//
// Otherwise the size crosses.
#include "cut/shape_operands.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <optional>

#include "cut/size_nodes.h"

namespace onnxsplit {
namespace {

bool is_rebuildable(const SizeSources& sources, ValueId id) {
  const ModelAnalysis& analysis = sources.analysis;
  const StepId maker = producer_step(analysis.model, analysis.flow, id);
  return maker != kNone && analysis.traffic.is_shape_operand[maker] && !sources.is_pinned[maker];
}

/// Rebuilds operands from the tensors that a shard takes, and from `spare` inputs of the model.
class Rebuilder {
 public:
  Rebuilder(const SizeSources& sources, const std::vector<ValueId>& taken, const std::vector<ValueId>& spare)
      : sources_(sources), analysis_(sources.analysis), tensors_(taken), spare_(spare.begin(), spare.end()) {
    tensors_.insert(tensors_.end(), spare.begin(), spare.end());
    at_hand_.insert(tensors_.begin(), tensors_.end());
  }

  Rebuilt rebuild(const std::vector<ValueId>& operands) {
    for (const ValueId id : operands)
      if (method(id, 0) != Method::kNone) apply(id);
    if (sizes_) {
      for (const ValueId id : sizes_->measured()) note_read(id);
      result_.new_nodes = sizes_->take_nodes();
    }
    return std::move(result_);
  }

 private:
  enum class Method : uint8_t { kNone, kCopy, kFromDims, kCopyOntoRebuilt };

  [[nodiscard]] bool is_operand(ValueId id) const { return is_rebuildable(sources_, id); }

  void note_read(ValueId id) {
    if (spare_.contains(id)) result_.measured_inputs.insert(id);
  }

  [[nodiscard]] const Node& maker(ValueId id) const {
    return analysis_.model.graph.nodes[analysis_.model.graph.values[id].producer];
  }

  Method method(ValueId id, int depth) {
    constexpr int kMaxChainLength = 200;
    if (!analysis_.flow.varies[id] || at_hand_.contains(id)) return Method::kCopy;
    if (!is_operand(id)) return Method::kNone;
    const Node& node = maker(id);
    if (const auto known = methods_.find(&node); known != methods_.end()) return known->second;
    bool copies = depth < kMaxChainLength;
    bool possible = copies;
    for (size_t i = 0; i < node.reads.size() && possible; ++i) {
      const Method read = method(node.reads[i], depth + 1);
      copies &= read == Method::kCopy;
      possible &= read != Method::kNone;
    }
    if (copies) return methods_[&node] = Method::kCopy;
    if (node.outputs.size() == 1 && sizes().can_make(analysis_.proven_shapes.get().types[id]))
      return methods_[&node] = Method::kFromDims;
    return methods_[&node] = possible ? Method::kCopyOntoRebuilt : Method::kNone;
  }

  void apply(ValueId id) {
    note_read(id);
    if (!is_operand(id) || !result_.values.insert(id).second) return;
    if (methods_.at(&maker(id)) == Method::kFromDims) {
      sizes().make(analysis_.model.graph.name(id), analysis_.proven_shapes.get().types[id]);
      return;
    }
    result_.copied_nodes.insert(analysis_.model.graph.values[id].producer);
    for (const ValueId read : maker(id).reads) apply(read);
  }

  SizeNodes& sizes() {
    if (!sizes_) sizes_.emplace(analysis_.model, analysis_.proven_shapes.get(), tensors_);
    return *sizes_;
  }

  const SizeSources& sources_;
  const ModelAnalysis& analysis_;
  std::vector<ValueId> tensors_;  // the preferred first
  absl::flat_hash_set<ValueId> spare_;
  absl::flat_hash_set<ValueId> at_hand_;
  std::map<const Node*, Method> methods_;
  std::optional<SizeNodes> sizes_;
  Rebuilt result_;
};

/// The inputs of the model that a shard could take just to measure them, the smallest first.
std::vector<ValueId> spare_inputs(const ModelAnalysis& analysis, const std::vector<ValueId>& taken) {
  std::vector<ValueId> spare;
  for (const ValueId id : analysis.model.graph.inputs) {
    const bool has_default = analysis.model.graph.values[id].has_weight();
    if (!has_default && !std::ranges::binary_search(taken, id)) spare.push_back(id);
  }
  std::ranges::stable_sort(spare, {}, [&](ValueId id) { return analysis.traffic.bytes[id]; });
  return spare;
}

}  // namespace

Rebuilt rebuild_shape_operands(const SizeSources& sources, const std::vector<ValueId>& inputs) {
  std::vector<ValueId> operands;
  std::vector<ValueId> taken;
  for (const ValueId id : inputs) (is_rebuildable(sources, id) ? operands : taken).push_back(id);

  const auto rebuild_with = [&](const std::vector<ValueId>& spare) {
    return Rebuilder(sources, taken, spare).rebuild(operands);
  };
  const auto left_crossing = [&](const Rebuilt& rebuilt) {
    return std::ranges::count_if(operands, [&](ValueId id) { return !rebuilt.values.contains(id); });
  };
  if (Rebuilt unaided = rebuild_with({}); left_crossing(unaided) == 0) return unaided;

  // Start with every input, and give up each that the rest can do without, the largest first.
  std::vector<ValueId> spare = spare_inputs(sources.analysis, taken);
  Rebuilt best = rebuild_with(spare);
  for (auto index = std::ssize(spare) - 1; index >= 0; --index) {
    const ValueId input = spare[index];
    spare.erase(spare.begin() + index);
    if (!best.measured_inputs.contains(input)) continue;
    if (Rebuilt without = rebuild_with(spare); left_crossing(without) <= left_crossing(best))
      best = std::move(without);
    else
      spare.insert(spare.begin() + index, input);
  }
  return best;
}

}  // namespace onnxsplit
