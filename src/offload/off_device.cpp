// A product that the device could run stays on the host if too few shards are allowed. Then each cause on the
// way between it and the device's shards counts its flops, since all of those must go before it can move:
//
//   [Conv]  HardSwish  Conv  Clip  Conv        the last Conv counts for HardSwish and for Clip
#include "offload/off_device.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

#include "base/messages.h"
#include "base/sorted.h"

namespace onnxsplit {

std::vector<OffDevice> explain_off_device(const Flow& flow, const Support& support,
                                          const std::vector<uint64_t>& flops,
                                          const std::vector<uint32_t>& shard_of,
                                          const std::vector<bool>& on_device) {
  const size_t first = std::ranges::find(on_device, true) - on_device.begin();
  const size_t end = std::find(on_device.rbegin(), on_device.rend(), true).base() - on_device.begin();

  std::vector<Ids> on_the_way(flow.steps.size());
  const auto gather = [&](StepId step, const Ids& nearer) {
    Ids& causes = on_the_way[step];
    if (support.cause_of[step] != kNone) causes.push_back(support.cause_of[step]);
    for (const StepId other : nearer)
      causes.insert(causes.end(), on_the_way[other].begin(), on_the_way[other].end());
    sort_unique(causes);
  };
  for (StepId step = 0; step < flow.steps.size(); ++step)
    if (shard_of[step] > first && !on_device[shard_of[step]]) gather(step, flow.steps[step].before);
  for (StepId step = flow.steps.size(); step-- > 0;) {
    Ids nearer;
    std::ranges::copy_if(flow.steps[step].after, std::back_inserter(nearer),
                         [&](StepId reader) { return shard_of[reader] < first; });
    if (shard_of[step] < first) gather(step, nearer);
  }

  std::vector<OffDevice> causes;
  causes.reserve(support.causes.size());
  for (const Support::Cause& cause : support.causes) causes.push_back({.cause = cause.name});
  for (StepId step = 0; step < flow.steps.size(); ++step) {
    const uint32_t own = support.cause_of[step];
    if (own != kNone && shard_of[step] > first && shard_of[step] < end) ++causes[own].nodes_between;
    for (const uint32_t cause : own == kNone ? on_the_way[step] : Ids{own})
      causes[cause].flops += flops[step];
  }

  std::erase_if(causes, [](const OffDevice& cause) { return cause.flops == 0 && cause.nodes_between == 0; });
  std::ranges::stable_sort(causes, std::greater(),
                           [](const OffDevice& cause) { return std::tie(cause.flops, cause.nodes_between); });
  return causes;
}

std::vector<std::string> describe_offload(const Manifest& manifest) {
  constexpr size_t kMaxCausesTold = 6;
  if (manifest.shards.empty() || !manifest.shards.front().on_device) return {};

  uint64_t all = 0;
  uint64_t on_device = 0;
  size_t shards = 0;
  for (const ShardSummary& shard : manifest.shards) {
    all += shard.flops.value_or(0);
    on_device += shard.on_device == true ? shard.flops.value_or(0) : 0;
    shards += shard.on_device == true ? 1 : 0;
  }
  // Rounded down, so that only all is 100%.
  const auto share = [&](uint64_t flops) {
    return flops >= all
               ? "100%"
               : fmt::format("{:.1f}%",
                             std::floor(1000 * static_cast<double>(flops) / static_cast<double>(all)) / 10);
  };

  std::vector<std::string> lines = {
      fmt::format("The device runs {} of the flops, in {}", share(on_device), count_of(shards, "shard"))};
  for (const OffDevice& off : manifest.off_device | std::views::take(kMaxCausesTold))
    lines.push_back(off.flops > 0 ? fmt::format("  {}: keeps {} off it", off.cause, share(off.flops))
                                  : fmt::format("  {}: puts {} between its shards", off.cause,
                                                count_of(off.nodes_between, "node")));
  if (manifest.off_device.size() > kMaxCausesTold)
    lines.push_back(fmt::format("  and {}, which the manifest lists",
                                count_of(manifest.off_device.size() - kMaxCausesTold, "more cause")));
  return lines;
}

}  // namespace onnxsplit
