#include "analysis/traffic.h"

#include <algorithm>

#include "model/limits.h"
#include "shapes/dim/polynomial.h"

namespace onnxsplit {
namespace {

constexpr double kMaxBytes = 1e11;  // so that sums cannot overflow

class Sizer {
 public:
  Sizer(const Model& model, const Inference& shapes) {
    for (const ValueId id : model.graph.inputs) {
      const std::optional<Shape>& shape = shapes.types[id].shape;
      if (shape && shape->size() > 1 && as_atom(shape->front()) != nullptr) sizes_[shape->front().text()] = 1;
    }
  }

  uint64_t bytes(const Type& type) {
    if (!type.is_declarable()) return static_cast<uint64_t>(kMaxBytes);
    double bytes = std::max(element_bits(type.element), 8) / 8.0;
    if (type.container != Container::kTensor) bytes *= kNominalSize;
    if (type.shape)
      for (const Dim& dim : *type.shape) bytes = std::min(kMaxBytes, bytes * static_cast<double>(size(dim)));
    return static_cast<uint64_t>(std::max(bytes, 1.0));
  }

 private:
  int64_t size(const Dim& dim) {
    if (dim.polynomial() == nullptr) return dim.constant().value_or(kNominalSize);
    const std::string& text = dim.polynomial()->text;
    if (const auto known = sizes_.find(text); known != sizes_.end()) return known->second;
    const Dim nominal = substitute(dim, [&](const Dim& symbol) {
      return sizes_.try_emplace(symbol.text(), kNominalSize).first->second;
    });
    return sizes_[text] = std::max<int64_t>(nominal.constant().value_or(kNominalSize), 1);
  }

  absl::flat_hash_map<std::string, int64_t> sizes_;
};

}  // namespace

Traffic measure_traffic(const Model& model, const Flow& flow, const Inference& shapes) {
  Traffic traffic{.bytes = std::vector<uint64_t>(shapes.types.size()),
                  .is_shape_operand = std::vector<bool>(flow.steps.size())};
  Sizer sizer(model, shapes);
  for (const ValueId id : model.graph.inputs) traffic.bytes[id] = sizer.bytes(shapes.types[id]);
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const Step& step = flow.steps[id];
    const Node& node = model.graph.nodes[step.node];
    const auto from_operand = [&](ValueId source) {
      const StepId maker = producer_step(model, flow, source);
      return maker != kNone && traffic.is_shape_operand[maker];
    };
    bool is_operand =
        only_measures(node) || (!step.is_random && std::ranges::all_of(step.sources, from_operand) &&
                                std::ranges::all_of(step.weights, [&](WeightId w) {
                                  return flow.weights[w].bytes < kMinPayloadBytes;
                                }));
    for (const ValueId output : node.outputs) {
      if (output == kNone) continue;
      traffic.bytes[output] = sizer.bytes(shapes.types[output]);
      is_operand =
          is_operand && shapes.types[output].static_count().value_or(INT64_MAX) <= kMaxTrackedElements;
    }
    traffic.is_shape_operand[id] = is_operand;
  }
  return traffic;
}

bool only_measures(const Node& node) { return node.is("Shape") || node.is("Size"); }

std::span<const WeightId> charged_weights(const Flow& flow, const Traffic& traffic, StepId step) {
  // The few bytes of indices that shape arithmetic reads go wherever that is rebuilt.
  return traffic.is_shape_operand[step] ? std::span<const WeightId>() : flow.steps[step].weights;
}

}  // namespace onnxsplit
