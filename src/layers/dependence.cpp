#include "layers/dependence.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace onnxsplit {

bool depends_on(const Flow& flow, std::span<const StepId> later, std::span<const StepId> earlier) {
  absl::flat_hash_set<StepId> seen;
  std::vector<StepId> pending(later.rbegin(), later.rend());
  while (!pending.empty()) {
    const Step& step = flow.steps[pending.back()];
    pending.pop_back();
    for (const StepId maker : step.before) {
      if (maker < earlier.front() || !seen.insert(maker).second) continue;
      if (std::ranges::binary_search(earlier, maker)) return true;
      pending.push_back(maker);
    }
  }
  return false;
}

}  // namespace onnxsplit
