// What lies between two layers, or inside one, can run in at most two slots. A step that is free to run in
// more goes around a whole layer. Its place in the timeline stays, since stored plans rest on that.
#include "analysis/branches.h"

#include <algorithm>

#include "analysis/placement.h"

namespace onnxsplit {

std::vector<bool> find_heavy_branches(const ModelAnalysis& analysis) {
  const std::vector<Layer>& layers = analysis.layers.list;
  std::vector<uint32_t> slots(analysis.flow.steps.size(), kNone);
  for (uint32_t layer = 0; layer < layers.size(); ++layer)
    for (const StepId step : layers[layer].steps) slots[step] = layer + 1;
  const std::vector<uint32_t> earliest = earliest_slots(analysis.flow, slots);
  const std::vector<uint32_t> latest =
      latest_slots(analysis.flow, slots, static_cast<uint32_t>(layers.size() + 1));

  std::vector<bool> is_branch(slots.size());
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    const std::span<const StepId> steps = analysis.timeline.steps(analysis.timeline.layer(layer));
    std::vector<StepId> beside;
    std::ranges::copy_if(steps, std::back_inserter(beside), [&](StepId step) {
      return slots[step] == kNone && latest[step] >= earliest[step] + 2;
    });

    const bool has_matrix =
        std::ranges::any_of(beside, [&](StepId step) { return analysis.flow.steps[step].reads_matrix; });
    if (has_matrix && 2 * analysis.weight_bytes(beside) >= analysis.weight_bytes(steps))
      for (const StepId step : beside) is_branch[step] = true;
  }
  return is_branch;
}

}  // namespace onnxsplit
