// Exporters compute a size once and use it in every layer. TensorRT and NPUs cannot take such a value as an
// input, so the reading shard computes it again: with copies of the model's own nodes if they start from a
// tensor that it takes anyway, and else from the dimensions of those that it does take.
#include "cut/shape_operands.h"

#include <algorithm>
#include <map>

#include "cut/size_nodes.h"

namespace onnxsplit {
namespace {

class Rebuilder {
 public:
  Rebuilder(const ModelAnalysis& analysis, const std::vector<ValueId>& inputs,
            const std::function<const Inference&()>& shapes)
      : analysis_(analysis), shapes_(shapes) {
    for (const ValueId id : inputs) (is_operand(id) ? operands_ : tensors_).push_back(id);
  }

  Rebuilt rebuild() {
    for (const ValueId id : operands_)
      if (method(id, 0) != Method::kNone) apply(id);
    if (sizes_) result_.new_nodes = sizes_->take_nodes();
    return std::move(result_);
  }

 private:
  enum class Method : uint8_t { kNone, kCopy, kFromDims, kCopyOntoRebuilt };

  [[nodiscard]] bool is_operand(ValueId id) const {
    const StepId maker = producer_step(analysis_.model, analysis_.flow, id);
    return maker != kNone && analysis_.traffic.is_shape_operand[maker];
  }

  [[nodiscard]] const Node& maker(ValueId id) const {
    return analysis_.model.graph.nodes[analysis_.model.graph.values[id].producer];
  }

  Method method(ValueId id, int depth) {
    constexpr int kMaxChainLength = 200;
    if (!analysis_.flow.varies[id] || std::ranges::binary_search(tensors_, id)) return Method::kCopy;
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
    if (node.outputs.size() == 1 && sizes().can_make(shapes_().types[id]))
      return methods_[&node] = Method::kFromDims;
    return methods_[&node] = possible ? Method::kCopyOntoRebuilt : Method::kNone;
  }

  void apply(ValueId id) {
    if (!is_operand(id) || !result_.values.insert(id).second) return;
    if (methods_.at(&maker(id)) == Method::kFromDims) {
      sizes().make(analysis_.model.graph.name(id), shapes_().types[id]);
      return;
    }
    result_.copied_nodes.insert(analysis_.model.graph.values[id].producer);
    for (const ValueId read : maker(id).reads) apply(read);
  }

  SizeNodes& sizes() {
    if (!sizes_) sizes_.emplace(analysis_.model, shapes_(), tensors_);
    return *sizes_;
  }

  const ModelAnalysis& analysis_;
  const std::function<const Inference&()>& shapes_;
  std::vector<ValueId> operands_;
  std::vector<ValueId> tensors_;
  std::map<const Node*, Method> methods_;
  std::optional<SizeNodes> sizes_;
  Rebuilt result_;
};

}  // namespace

Rebuilt rebuild_shape_operands(const ModelAnalysis& analysis, const std::vector<ValueId>& inputs,
                               const std::function<const Inference&()>& shapes) {
  return Rebuilder(analysis, inputs, shapes).rebuild();
}

}  // namespace onnxsplit
