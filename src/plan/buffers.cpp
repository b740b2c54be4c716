#include "plan/buffers.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "analysis/runtime_memory.h"
#include "base/sorted.h"

namespace onnxsplit {
namespace {

/// Values come first, then each form of each weight, then the scratch memory of single steps.
class BufferLister {
 public:
  BufferLister(const ModelAnalysis& analysis, const WorkloadCosts& costs)
      : analysis_(analysis), graph_(analysis.model.graph), flow_(analysis.flow), costs_(costs) {}

  std::vector<Buffer> list() {
    for (ValueId id = 0; id < graph_.values.size(); ++id)
      add_buffer(costs_.graph.bytes[id], lifetime_of(id)).made_bytes = costs_.graph.arena_bytes[id];
    for (const Weight& weight : flow_.weights)
      for (uint32_t form = 0; form < kForms; ++form) add_buffer(weight.bytes, Lifetime::kWeight);

    const std::vector<StepId>& order = analysis_.timeline.order;
    for (uint32_t position = 0; position < order.size(); ++position) add_step(order[position], position);
    if (!order.empty()) add_loose_outputs(static_cast<uint32_t>(order.size() - 1));
    return std::move(buffers_);
  }

 private:
  enum Form : uint8_t { kAsStored, kPacked, kParsed, kForms };

  Buffer& add_buffer(uint64_t bytes, Lifetime lifetime) {
    Buffer& buffer = buffers_.emplace_back();
    buffer.made_bytes = buffer.bytes = bytes;
    buffer.lifetime = lifetime;
    return buffer;
  }

  [[nodiscard]] Lifetime lifetime_of(ValueId id) const {
    if (graph_.values[id].producer == kNone || graph_.values[id].output != nullptr) return Lifetime::kHeld;
    const StepId maker = producer_step(analysis_.model, flow_, id);
    return maker == kNone || costs_.is_recomputed[maker] ? Lifetime::kCopied : Lifetime::kMade;
  }

  void add_forms(WeightId weight, const WeightForms& forms, Ids& buffers) const {
    const uint32_t first = static_cast<uint32_t>(graph_.values.size()) + (kForms * weight);
    if (forms.as_stored) buffers.push_back(first + kAsStored);
    if (forms.packed) buffers.push_back(first + kPacked);
    if (costs_.embeds_weights) buffers.push_back(first + kParsed);
  }

  void use(uint32_t buffer, uint32_t position) {
    auto& uses = buffers_[buffer].uses;
    if (uses.empty() || uses.back() != position) uses.push_back(position);
  }

  /// The weights and the inputs of the model that a step needs, by itself or through recomputed steps.
  [[nodiscard]] Ids held_for(StepId step) const {
    Ids held;
    for (const WeightId weight : charged_weights(flow_, analysis_.traffic, step))
      add_forms(weight, forms_of(graph_, analysis_.node_of(step), flow_.weights[weight]), held);
    for (const ValueId source : flow_.steps[step].sources)
      if (graph_.values[source].producer == kNone) held.push_back(source);
    for (const StepId maker : flow_.steps[step].before)
      if (const auto behind = held_behind_.find(maker); behind != held_behind_.end())
        held.insert(held.end(), behind->second.begin(), behind->second.end());
    sort_unique(held);
    return held;
  }

  void add_step(StepId step, uint32_t position) {
    Ids held = held_for(step);
    if (costs_.is_recomputed[step]) {
      held_behind_[step] = std::move(held);
      return;
    }

    const Node& node = analysis_.node_of(step);
    for (const uint32_t buffer : held) use(buffer, position);
    for (const ValueId made : node.outputs)
      if (made != kNone) use(made, position);
    if (!only_measures(node)) {
      const ValueId overwritten = costs_.graph.overwritten[flow_.steps[step].node];
      for (const ValueId read : node.reads) {
        use(read, position);
        buffers_[read].is_overwritten = read == overwritten && buffers_[read].lifetime == Lifetime::kMade;
      }
      for (const ValueId source : flow_.steps[step].sources) use(source, position);
    }
    if (const uint64_t scratch = costs_.graph.scratch[flow_.steps[step].node]; scratch > 0)
      add_buffer(scratch, Lifetime::kMade).uses.push_back(position);
    if (const uint64_t packing = packing_bytes(analysis_, costs_, step); packing > 0)
      add_buffer(packing, Lifetime::kLoading).uses.push_back(position);
  }

  /// The last shard gives the outputs that no step makes.
  void add_loose_outputs(uint32_t last) {
    Ids weights;
    for (const WeightId weight : flow_.output_weights) add_forms(weight, {}, weights);
    for (const uint32_t buffer : weights) use(buffer, last);
    for (const ValueId id : graph_.outputs)
      if (producer_step(analysis_.model, flow_, id) == kNone) use(id, last);
  }

  const ModelAnalysis& analysis_;
  const Graph& graph_;
  const Flow& flow_;
  const WorkloadCosts& costs_;
  std::vector<Buffer> buffers_;
  absl::flat_hash_map<StepId, Ids> held_behind_;  // by recomputed step
};

}  // namespace

std::vector<Buffer> list_buffers(const ModelAnalysis& analysis, const WorkloadCosts& costs) {
  return BufferLister(analysis, costs).list();
}

}  // namespace onnxsplit
