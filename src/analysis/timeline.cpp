#include "analysis/timeline.h"

#include <algorithm>
#include <numeric>

#include "analysis/placement.h"

namespace onnxsplit {
namespace {

/// Decides the steps that lead only into the first layer, or only out of the last. Node names mark a layer's
/// every node, so all such steps are outside it. Other evidence marks only some, and then just the ends of
/// the model are decided: the narrowest place between parts them from the layer.
void decide_ends(const Model& model, const Flow& flow, const Layers& layers, std::vector<uint32_t>& slots) {
  const auto head = static_cast<uint32_t>(layers.list.size() + 1);
  const bool marks_every_node = layers.found_by.starts_with("node_");
  const std::vector<uint32_t> earliest = earliest_slots(flow, slots);
  const std::vector<uint32_t> latest = latest_slots(flow, slots, head);
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const Step& step = flow.steps[id];
    if (slots[id] != kNone || step.stays_with != kNone) continue;
    const bool reads_input = step.before.empty();
    const bool casts_output = step.after.empty() && model.graph.nodes[step.node].is("Cast");
    if (earliest[id] == 0 && latest[id] == 1 && (marks_every_node || step.reads_matrix || reads_input))
      slots[id] = 0;
    if (earliest[id] == head - 1 && latest[id] == head &&
        (marks_every_node ? !casts_output : step.reads_matrix))
      slots[id] = head;
  }
}

}  // namespace

Timeline order_steps(const Model& model, const Flow& flow, const Traffic& traffic, const Layers& layers) {
  const auto count = static_cast<uint32_t>(layers.list.size() + 2);
  std::vector<uint32_t> slots(flow.steps.size(), layers.list.empty() ? 0 : kNone);
  for (uint32_t layer = 0; layer < layers.list.size(); ++layer)
    for (const StepId step : layers.list[layer].steps) slots[step] = layer + 1;
  decide_ends(model, flow, layers, slots);
  slots = place_steps(model, flow, traffic, std::move(slots), count);

  Timeline timeline{.order = std::vector<StepId>(flow.steps.size()),
                    .position = std::vector<size_t>(flow.steps.size())};
  std::iota(timeline.order.begin(), timeline.order.end(), 0);
  std::vector<StepId> leader = timeline.order;  // a QuantizeLinear comes straight after its producer
  for (StepId step = 0; step < flow.steps.size(); ++step)
    if (flow.steps[step].stays_with != kNone) leader[step] = leader[flow.steps[step].stays_with];
  std::ranges::stable_sort(timeline.order, {},
                           [&](StepId step) { return std::pair(slots[step], leader[step]); });
  size_t next = 0;
  for (uint32_t slot = 0; slot < count; ++slot) {
    const size_t begin = next;
    for (; next < timeline.order.size() && slots[timeline.order[next]] == slot; ++next)
      timeline.position[timeline.order[next]] = next;
    timeline.sections.push_back({.begin = begin, .end = next});
  }
  return timeline;
}

}  // namespace onnxsplit
