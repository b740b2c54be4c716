// The search sees ranges of the timeline. A real shard may hold a little more, such as an input that it takes
// just to measure it. So we build the shards that it proposes and count them. Where one is over, we take that
// much off its limit and search again.
#include "plan/devices.h"

#include <algorithm>

#include "base/messages.h"
#include "plan/device_fit.h"
#include "plan/device_search.h"

namespace onnxsplit {
namespace {

DeviceFit fit_of(Scenarios scenarios, const std::vector<Device>& devices, const Positions& starts) {
  DeviceFit fit(devices);
  for (size_t i = 0; i < scenarios.size(); ++i)
    fit.add(scenarios[i], i, scenarios[i].builder.build(scenarios[i].own(starts)));
  return fit;
}

Positions balanced(const DeviceSearch& search, size_t count, Balance balance) {
  return balance == Balance::kMemory
             ? search.evenest_memory(count)
             : search.fastest(std::vector<Device>(count, {.memory_bytes = search.ample()}));
}

/// Nothing if each shard keeps `limit` on disk. Else the most weights that would leave room for the rest of
/// each.
std::optional<uint64_t> room_for_weights(Scenarios scenarios, const Positions& starts, uint64_t limit) {
  std::optional<uint64_t> room;
  for (Scenario& scenario : scenarios) {
    const std::vector<Shard> shards = scenario.builder.build(scenario.own(starts));
    for (size_t index = 0; index < shards.size(); ++index) {
      const uint64_t bytes = scenario.measure(shards[index], index);
      const uint64_t weights = shards[index].weight_bytes;
      if (bytes > limit) room = std::min(room.value_or(limit), weights - std::min(weights, bytes - limit));
    }
  }
  return room;
}

}  // namespace

OrTooSmall<Positions> cut_for_devices(Scenarios scenarios, const Parts& parts,
                                      const std::vector<Device>& devices, std::optional<double> link) {
  const size_t first = parts.embeddings ? 1 : 0;
  const size_t apart = first + (parts.head ? 1 : 0);
  if (devices.size() <= apart)
    fail<UsageError>("{} and {} take a device each, which leaves none for the layers; list {} or more",
                     option("separate-embeddings"), option("separate-head"), count_of(apart + 1, "device"));
  std::vector<Device> usable(devices.begin() + static_cast<ptrdiff_t>(first),
                             devices.end() - (parts.head ? 1 : 0));
  const DeviceSearch search(scenarios, parts.body, usable.size(), link);

  for (Positions starts = search.fastest(usable); !starts.empty(); starts = search.fastest(usable)) {
    const DeviceFit proposal = fit_of(scenarios, devices, with_parts(starts, parts));
    if (proposal.fits()) return with_parts(starts, parts);

    bool has_shrunk = false;
    for (size_t i = 0; i < usable.size(); ++i) {
      const uint64_t excess = proposal.excess(first + i);
      if (excess == 0) continue;
      const uint64_t foreseen = search.peak(range_at(starts, i, parts.body.end));
      const uint64_t room = foreseen - std::min(foreseen, excess);
      has_shrunk |= room < usable[i].memory_bytes;
      usable[i].memory_bytes = room;
    }
    if (!has_shrunk) return proposal.refusal();
  }

  Positions starts = with_parts(search.fastest(search.enlarged(usable)), parts);
  if (const DeviceFit nearest = fit_of(scenarios, devices, starts); !nearest.fits()) return nearest.refusal();
  return starts;
}

Positions cut_by_cost(Scenarios scenarios, const Parts& parts, size_t count, Balance balance) {
  return with_parts(balanced(DeviceSearch(scenarios, parts.body, count), count, balance), parts);
}

Positions balance_within_size(Scenarios scenarios, const Parts& parts, const Positions& fitting,
                              Balance balance, uint64_t limit, const Observer& observer) {
  const auto count = static_cast<size_t>(std::ranges::count_if(
      fitting, [&](size_t start) { return start >= parts.body.begin && start < parts.body.end; }));
  if (count < 2) return fitting;

  DeviceSearch search(scenarios, parts.body, count);
  for (uint64_t weights = limit; weights > 0;) {
    search.limit_weights(weights);
    const Positions starts = balanced(search, count, balance);
    if (starts.empty()) break;
    const std::optional<uint64_t> room = room_for_weights(scenarios, with_parts(starts, parts), limit);
    if (!room) return with_parts(starts, parts);
    if (*room >= weights) break;
    weights = *room;
  }
  warn(observer, fmt::format("{} leaves no room for {}, so the shards are even in bytes", option("max-size"),
                             option("balance")));
  return fitting;
}

}  // namespace onnxsplit
