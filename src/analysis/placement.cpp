// An undecided step runs as late as it can, unless running it earlier makes less cross. We fill the slots in
// order. After each, the undecided steps that could run straight away are parted from the rest by a minimum
// cut, so a fused Add-and-norm that turns two tensors into one joins the layer before it, and an upsampling
// joins the layer after. Only what lies next to the slot is looked at, so the whole is near-linear.
#include "analysis/placement.h"

#include <algorithm>

#include "analysis/min_cut.h"
#include "base/sorted.h"

namespace onnxsplit {
namespace {

/// Whether a step has learned weights, as opposed to a constant factor or a list of sizes.
bool has_parameters(const Flow& flow, const Step& step) {
  return step.reads_matrix || std::ranges::any_of(step.weights, [&](WeightId id) {
           const Weight& weight = flow.weights[id];
           return !is_integer(weight.tensor->data_type()) && weight.bytes > sizeof(double);
         });
}

class Placer {
 public:
  Placer(const Model& model, const Flow& flow, const Traffic& traffic, std::vector<uint32_t> decided)
      : model_(model),
        flow_(flow),
        traffic_(traffic),
        decided_(std::move(decided)),
        earliest_(earliest_slots(flow, decided_)),
        slots_(flow.steps.size(), kNone),
        vertex_(flow.steps.size(), Network::kSink) {}

  std::vector<uint32_t> place(uint32_t count) {
    const std::vector<uint32_t> latest = latest_slots(flow_, decided_, count - 1);
    std::vector<std::vector<StepId>> due(count);
    for (StepId step = 0; step < flow_.steps.size(); ++step) due[latest[step]].push_back(step);
    for (uint32_t slot = 0; slot < count; ++slot) {
      std::vector<StepId> placed;
      for (const StepId step : due[slot]) put(step, slot, placed);
      pull_in(candidates_after(placed, slot), slot);
    }
    return std::move(slots_);
  }

 private:
  void put(StepId step, uint32_t slot, std::vector<StepId>& placed) {
    if (slots_[step] != kNone) return;
    slots_[step] = slot;
    size_t next = placed.size();
    for (placed.push_back(step); next < placed.size(); ++next) {
      const StepId maker = placed[next];
      vertex_[maker] = Network::kSource;
      for (const StepId reader : flow_.steps[maker].after) {
        if (flow_.steps[reader].stays_with != maker) continue;
        slots_[reader] = slot;
        placed.push_back(reader);
      }
    }
  }

  /// The undecided steps that follow from those just placed and could join them, with all that they need.
  std::vector<StepId> candidates_after(const std::vector<StepId>& placed, uint32_t slot) {
    network_ = {};
    std::vector<StepId> candidates;
    const auto consider = [&](StepId step) {
      if (vertex_[step] != Network::kSink || decided_[step] != kNone || earliest_[step] > slot) return;
      vertex_[step] = network_.add_vertex();
      candidates.push_back(step);
    };
    for (const StepId step : placed) std::ranges::for_each(flow_.steps[step].after, consider);
    // NOLINTBEGIN(modernize-loop-convert): the list grows
    for (size_t i = 0; i < candidates.size(); ++i)
      std::ranges::for_each(flow_.steps[candidates[i]].after, consider);
    for (size_t i = 0; i < candidates.size(); ++i)
      std::ranges::for_each(flow_.steps[candidates[i]].before, consider);
    // NOLINTEND(modernize-loop-convert)
    return candidates;
  }

  void pull_in(const std::vector<StepId>& candidates, uint32_t slot) {
    std::vector<ValueId> values;
    for (const StepId id : candidates) {
      const Step& step = flow_.steps[id];
      for (const StepId maker : step.before)
        if (vertex_[maker] != Network::kSource)
          network_.add_edge(vertex_[id], vertex_[maker], Network::kUncuttable);
      if (step.stays_with != kNone)
        network_.add_edge(vertex_[step.stays_with], vertex_[id], Network::kUncuttable);
      // On a tie an activation stays with what it follows, and a norm goes with what it feeds.
      if (has_parameters(flow_, step)) network_.add_edge(vertex_[id], Network::kSink, 1);
      values.insert(values.end(), step.sources.begin(), step.sources.end());
      std::ranges::remove_copy(model_.graph.nodes[step.node].outputs, std::back_inserter(values), kNone);
    }
    sort_unique(values);
    for (const ValueId value : values) add_crossing(value);
    const std::vector<bool> stays_later = network_.sink_side();
    for (const StepId step : candidates) {
      if (!stays_later[vertex_[step]]) slots_[step] = slot;
      vertex_[step] = slots_[step] == kNone ? Network::kSink : Network::kSource;
    }
  }

  /// A value costs its size once, if it is made before the cut and any reader comes after.
  void add_crossing(ValueId value) {
    constexpr int64_t kOutweighsTies = 1024;
    const StepId maker = producer_step(model_, flow_, value);
    if (maker == kNone) return;
    const Ids& readers = flow_.readers[value];
    const bool read_later =
        std::any_of(readers.rbegin(), readers.rend(), [&](StepId s) { return vertex_[s] == Network::kSink; });
    if (read_later && vertex_[maker] == Network::kSource) return;
    const size_t crossing = read_later ? Network::kSink : network_.add_vertex();
    network_.add_edge(vertex_[maker], crossing, static_cast<int64_t>(traffic_.bytes[value]) * kOutweighsTies);
    if (read_later) return;
    for (const StepId reader : readers)
      if (vertex_[reader] != Network::kSource)
        network_.add_edge(crossing, vertex_[reader], Network::kUncuttable);
  }

  const Model& model_;
  const Flow& flow_;
  const Traffic& traffic_;
  std::vector<uint32_t> decided_;
  std::vector<uint32_t> earliest_;
  std::vector<uint32_t> slots_;
  std::vector<size_t> vertex_;  // the source once placed, a vertex of its own as a candidate, else the sink
  Network network_;
};

}  // namespace

std::vector<uint32_t> place_steps(const Model& model, const Flow& flow, const Traffic& traffic,
                                  std::vector<uint32_t> slots, uint32_t count) {
  for (StepId step = 0; step < flow.steps.size(); ++step)
    if (flow.steps[step].stays_with != kNone) slots[step] = kNone;
  return Placer(model, flow, traffic, std::move(slots)).place(count);
}

std::vector<uint32_t> earliest_slots(const Flow& flow, const std::vector<uint32_t>& slots) {
  std::vector<uint32_t> earliest(slots.size());
  for (StepId step = 0; step < slots.size(); ++step) {
    if (slots[step] != kNone) earliest[step] = slots[step];
    for (const StepId maker : flow.steps[step].before)
      earliest[step] = std::max(earliest[step], earliest[maker]);
  }
  return earliest;
}

std::vector<uint32_t> latest_slots(const Flow& flow, const std::vector<uint32_t>& slots, uint32_t last) {
  std::vector<uint32_t> latest(slots.size());
  for (size_t step = slots.size(); step-- > 0;) {
    latest[step] = std::min(slots[step], last);
    for (const StepId reader : flow.steps[step].after) latest[step] = std::min(latest[step], latest[reader]);
  }
  return latest;
}

}  // namespace onnxsplit
