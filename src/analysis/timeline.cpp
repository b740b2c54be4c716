// A graph allows many running orders. We fix one, so that a plan is a list of positions and choosing cuts is
// a problem on a line:
//
//   | embeddings | layer 0 | layer 1 | ... | head |
//
// Each step gets one of these slots, and the steps of a slot keep the graph's order. The evidence for the
// layers decides some steps. Of the others, those that lead only into the first layer or out of the last go
// to the two ends, and the rest go where the least data crosses.
//
// That is wrong where each layer opens with a product that has lost its name, as tf2onnx leaves them: the
// first layer's would count as an embedding. So the outer layers then take in what they lack beside their
// neighbours.
#include "analysis/timeline.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>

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

    const bool leads_into_first = earliest[id] == 0 && latest[id] == 1;
    const bool reads_input = step.before.empty();
    if (leads_into_first && (marks_every_node || step.reads_matrix || reads_input)) slots[id] = 0;

    const bool leads_out_of_last = earliest[id] == head - 1 && latest[id] == head;
    const bool casts_output = step.after.empty() && model.graph.nodes[step.node].is("Cast");
    if (leads_out_of_last && (marks_every_node ? !casts_output : step.reads_matrix)) slots[id] = head;
  }
}

Timeline sort_by_slot(const Flow& flow, const std::vector<uint32_t>& slots, uint32_t count) {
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
  timeline.named_sections = timeline.sections;
  return timeline;
}

/// Moves the two outer borders of the layers, and no step.
class OuterLayers {
 public:
  OuterLayers(const Model& model, const Flow& flow, const Layers& layers, Timeline& timeline)
      : model_(model), flow_(flow), layers_(layers.list), timeline_(timeline) {}

  void complete() {
    if (layers_.size() < 2) return;
    const size_t last = layers_.size() - 1;
    const std::span<const StepId> embeddings = timeline_.steps(timeline_.embeddings());
    const std::span<const StepId> head = timeline_.steps(timeline_.head());
    const size_t before = count_wanted({embeddings.rbegin(), embeddings.rend()}, lacking(0, 1));
    const size_t after = count_wanted({head.begin(), head.end()}, lacking(last, last - 1));

    move_border(0, timeline_.embeddings().end - before);
    move_border(last + 1, timeline_.head().begin + after);
  }

 private:
  /// An op, and the bytes of the matrices that it reads.
  using Kind = std::pair<std::string_view, uint64_t>;

  [[nodiscard]] Kind kind_of(StepId id) const {
    uint64_t bytes = 0;
    for (const WeightId weight : flow_.steps[id].weights)
      if (flow_.weights[weight].is_matrix()) bytes += flow_.weights[weight].bytes;
    return {model_.graph.nodes[flow_.steps[id].node].op, bytes};
  }

  /// The unnamed steps of a neighbour that a layer has no match for.
  [[nodiscard]] std::multiset<Kind> lacking(size_t layer, size_t neighbour) const {
    std::multiset<Kind> unnamed;
    std::multiset<Kind> surplus;
    if (layers_[layer].block != layers_[neighbour].block) return {};
    for (const StepId step : timeline_.steps(timeline_.layer(neighbour))) {
      surplus.insert(kind_of(step));
      if (!std::ranges::binary_search(layers_[neighbour].steps, step)) unnamed.insert(kind_of(step));
    }
    for (const StepId step : timeline_.steps(timeline_.layer(layer)))
      if (const auto found = surplus.find(kind_of(step)); found != surplus.end()) surplus.erase(found);

    std::multiset<Kind> both;
    std::ranges::set_intersection(unnamed, surplus, std::inserter(both, both.end()));
    return both;
  }

  /// How many of these steps, which lead away from a layer, belong to it: up to the last product that it
  /// lacks, and then as long as it lacks each one.
  [[nodiscard]] size_t count_wanted(const std::vector<StepId>& steps, std::multiset<Kind> wanted) const {
    auto products = std::ranges::count_if(wanted, [](const Kind& kind) { return kind.second > 0; });
    if (products == 0) return 0;

    size_t count = 0;
    for (size_t i = 0; i < steps.size(); ++i) {
      const bool is_product = flow_.steps[steps[i]].reads_matrix;
      const bool is_wanted = !wanted.extract(kind_of(steps[i])).empty();
      if (!is_wanted && (is_product || products == 0)) break;
      if (is_product || products == 0) count = i + 1;
      if (is_product) --products;
    }
    return count;
  }

  void move_border(size_t after_section, size_t position) {
    while (position < timeline_.order.size() && flow_.steps[timeline_.order[position]].stays_with != kNone)
      ++position;
    timeline_.sections[after_section].end = timeline_.sections[after_section + 1].begin = position;
  }

  const Model& model_;
  const Flow& flow_;
  const std::vector<Layer>& layers_;
  Timeline& timeline_;
};

}  // namespace

Timeline order_steps(const Model& model, const Flow& flow, const Traffic& traffic, const Layers& layers) {
  const auto count = static_cast<uint32_t>(layers.list.size() + 2);
  std::vector<uint32_t> slots(flow.steps.size(), layers.list.empty() ? 0 : kNone);
  for (uint32_t layer = 0; layer < layers.list.size(); ++layer)
    for (const StepId step : layers.list[layer].steps) slots[step] = layer + 1;
  decide_ends(model, flow, layers, slots);
  slots = place_steps(model, flow, traffic, std::move(slots), count);

  Timeline timeline = sort_by_slot(flow, slots, count);
  OuterLayers(model, flow, layers, timeline).complete();
  return timeline;
}

}  // namespace onnxsplit
